// Says where two long numbers part, since nobody can compare them by eye.

/** Hex of 16 digits a limb, against a bigint that should fill `length` limbs. */
export function limbsDiffer(hex, value, length) {
  const wanted = value.toString(16).padStart(16 * length, '0');
  if (hex === wanted) return undefined;
  if (hex.length !== wanted.length) return `it has ${hex.length / 16} limbs, not ${wanted.length / 16}`;
  const limb = (text, i) => text.slice(text.length - 16 * (i + 1), text.length - 16 * i);
  const wrong = Array.from({ length }, (_, i) => i).filter((i) => limb(hex, i) !== limb(wanted, i));
  const [first] = wrong;
  return `limb ${first} is 0x${limb(hex, first)}, not 0x${limb(wanted, first)}; wrong limbs: ${wrong.length} of ${length}`;
}

/** Decimal digits, against a bigint. */
export function digitsDiffer(digits, value) {
  const wanted = value.toString();
  if (digits === wanted) return undefined;
  if (Math.max(digits.length, wanted.length) <= 40) return `it is ${digits}, not ${wanted}`;
  let at = 0;
  while (digits[at] === wanted[at]) at++;
  const from = (text) => JSON.stringify(text.slice(at, at + 20));
  const length = digits.length === wanted.length ? '' : `it has ${digits.length} digits, not ${wanted.length}; `;
  return `${length}from digit ${at + 1} of ${wanted.length} it reads ${from(digits)}, not ${from(wanted)}`;
}
