// Link-local addresses are where cloud machines hand out their credentials, so no URL input may reach one.
import { promises as dns, type LookupAddress, type LookupOptions } from "node:dns";
import { BlockList, isIP, isIPv6, type LookupFunction } from "node:net";
import { MortiseError } from "../../base/errors.ts";

type Resolver = (host: string, options: LookupOptions & { all: true }) => Promise<LookupAddress[]>;

const forbidden = new BlockList();
// A BlockList applies this to IPv4-mapped IPv6 addresses too.
forbidden.addSubnet("169.254.0.0", 16, "ipv4");
forbidden.addSubnet("fe80::", 10, "ipv6");
// The other ways to write IPv4's range in IPv6: compatible, translated, NAT64 (two prefixes) and 6to4.
for (const prefix of ["::", "::ffff:0:", "64:ff9b::", "64:ff9b:1::"]) {
  forbidden.addSubnet(`${prefix}a9fe:0`, 112, "ipv6");
}
forbidden.addSubnet("2002:a9fe::", 32, "ipv6");
// Metadata services outside those ranges: Amazon's and Google's over IPv6, and Alibaba's.
forbidden.addAddress("fd00:ec2::254", "ipv6");
forbidden.addAddress("fd20:ce::254", "ipv6");
forbidden.addAddress("100.100.100.200", "ipv4");

function checkAddress(address: string, host: string): void {
  if (!forbidden.check(address.replace(/%.*/, ""), isIPv6(address) ? "ipv6" : "ipv4")) return;
  throw new MortiseError("FORBIDDEN", `${host} is a link-local or metadata address, which an input may not reach`);
}

/** A connection to an address looks nothing up, so its URL is checked instead. `URL` has normalised the spelling. */
export function checkUrl({ hostname }: URL): void {
  const address = hostname.replace(/^\[|\]$/g, "");
  if (isIP(address)) checkAddress(address, hostname);
}

/** For a socket's `lookup`. The socket connects to the very addresses checked, so DNS cannot change its answer between. */
export function guardedLookup(resolve: Resolver = dns.lookup): LookupFunction {
  return (host, options, callback) => {
    resolve(host, { ...options, all: true })
      .then((addresses) => {
        for (const { address } of addresses) checkAddress(address, host);
        return addresses;
      })
      .then(
        (addresses) => {
          const [first] = addresses;
          if (options.all || !first) callback(null, addresses);
          else callback(null, first.address, first.family);
        },
        (error) => callback(error, []),
      );
  };
}
