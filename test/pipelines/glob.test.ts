import { expect, test } from "vitest";
import { Glob } from "../../src/repos/glob/glob.ts";

test.each([
  ["*", "/a", []],
  ["//*/", "/a", []],
  ["/*", "/", undefined],
  ["/", "/", []],
  ["/*", "/a/b", undefined],
  ["/**/*.txt", "/a.txt", undefined],
  ["/**.txt", "/a/b/.c.txt", []],
  ["/(*)_(*)", "/a_b_c", ["a_b", "c"]],
  ["/((?)(*)).{csv,t?v}", "/😀ü.tsv", ["😀ü", "😀", "ü"]],
  ["/a?(.bak)", "/a", [""]],
  ["/+(ab|c)*(d)", "/abcdd", ["abc", "dd"]],
  ["/+(ab)", "/c", undefined],
  ["/**(x)", "/a/x", undefined],
  ["/{(a),(b)}", "/b", ["", "b"]],
  ["/!(tmp)", "/tmp2", ["tmp2"]],
  ["/!(tmp)", "/tmp", undefined],
  ["/!(tmp).txt", "/tmp2.txt", undefined],
  ["!(**)", "/a", undefined],
  ["/[[:upper:]x-z-][!0-4]", "/-5", []],
  ["/a[^b]c", "/a/c", []],
  ["/\\(a\\*\\)", "/(a*)", []],
  ["/+(+(*))*a*a*a*a*a*a*a*b", `/${"a".repeat(250)}`, undefined],
])("%s on %s", (glob, path, groups) => {
  expect(new Glob(glob).match(path)?.slice(1)).toEqual(groups);
});

test.each([
  ["/a(*", "character 3: '(' is never closed"],
  ["/{a,b", "character 2: '{' is never closed"],
  ["/[a-", "character 2: '[' is never closed"],
  ["/a)", "character 3: ')' closes nothing"],
  ["/[z-a]", "runs backwards"],
  ["/[[:vowel:]]", "character 3: there is no class [:vowel:]"],
  ["/a\\", "character 3: nothing follows"],
  ["/^(a)", "character 2"],
])("%s is refused", (glob, message) => {
  expect(() => new Glob(glob)).toThrow(message);
});

test.each([
  ["/", "/", 1],
  ["a/b*/{c,d/e}", "/a", 4],
  ["/a/**", "/a", Number.POSITIVE_INFINITY],
  ["/+(a/)b", "/", Number.POSITIVE_INFINITY],
  ["/a[!b]", "/", 2],
])("%s looks under %s, to depth %d", (glob, directory, depth) => {
  expect(new Glob(glob)).toMatchObject({ directory, depth });
});
