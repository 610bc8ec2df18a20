#!/usr/bin/env node
// Each running query holds a libuv thread. The pool is sized on first use, which loading an ES module already is.
process.env.UV_THREADPOOL_SIZE ??= "64";
import("../dist/cli/main.js");
