import { constants } from 'node:os';

/** The errors that Node does not name: rare ones, and kernel-internal ones that drivers leak to user space. */
const others = {
  ENOTBLK: 15,
  ECHRNG: 44,
  EBADE: 52,
  EBADR: 53,
  EBADRQC: 56,
  ENONET: 64,
  ENOPKG: 65,
  EREMOTE: 66,
  ECOMM: 70,
  ENOTUNIQ: 76,
  EBADFD: 77,
  ELIBBAD: 80,
  ERESTART: 85,
  ESTRPIPE: 86,
  EUSERS: 87,
  ESHUTDOWN: 108,
  EHOSTDOWN: 112,
  EUCLEAN: 117,
  EREMOTEIO: 121,
  ENOMEDIUM: 123,
  EMEDIUMTYPE: 124,
  ENOKEY: 126,
  EKEYEXPIRED: 127,
  EKEYREVOKED: 128,
  EKEYREJECTED: 129,
  EOWNERDEAD: 130,
  ENOTRECOVERABLE: 131,
  ERFKILL: 132,
  EHWPOISON: 133,
  ERESTARTSYS: 512,
  ENOIOCTLCMD: 515,
  EPROBE_DEFER: 517,
  ENOTSUPP: 524,
};

/** Linux's error numbers by name. If a number has two names, the usual name comes first. */
export const errnos: Readonly<Record<string, number>> = Object.assign({ EOPNOTSUPP: 95 }, constants.errno, others);

export function errnoName(errno: number): string {
  return Object.keys(errnos).find((name) => errnos[name] === errno) ?? `errno ${errno}`;
}

export const signals: Readonly<Record<string, number>> = { ...constants.signals };

export function signalName(signal: number): string {
  return Object.keys(signals).find((name) => signals[name] === signal) ?? `signal ${signal}`;
}

/** Decodes a status from waitpid(). */
export function decodeStatus(
  status: number,
): { exit: number; signal?: undefined } | { exit?: undefined; signal: number } {
  return status & 0x7f ? { signal: status & 0x7f } : { exit: (status >> 8) & 0xff };
}

/** Returns text such as `exited with status 1` or `was killed by SIGSEGV`. */
export function describeStatus(status: number): string {
  const { signal, exit } = decodeStatus(status);
  return signal === undefined ? `exited with status ${exit}` : `was killed by ${signalName(signal)}`;
}
