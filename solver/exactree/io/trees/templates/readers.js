// The rest reads a row's values as exactree does: 1000, "1000.0" and "1e3" are one value.

const MISSING = "?";
const NUMERAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const NO_NUMBER =
  /^(\?|na|[+-]?nan|n\/a|null|<na>|#n\/a|#(div\/0|value|ref|num|null|spill|calc)!|#name\?|err:\d{3})$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?:(:\d\d)(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/;
const BY_NAME = new Map(FEATURES.map((feature) => [feature.name, _indexed(feature)]));

function _indexed(feature) {
  const values = feature.values ?? [];
  const identities = values.map((value) => [_identity(value), value]).reverse();
  return {
    ...feature,
    places: new Map(values.map((value, place) => [value, place])),
    spellings: new Map([...identities, ...(feature.aliases ?? [])]),
  };
}

/** A function from a feature's name to its value. A missing number is NaN. */
function _reader(row) {
  if (Array.isArray(row) || ArrayBuffer.isView(row)) {
    const cells = row;
    if (cells.length !== FEATURES.length) {
      throw new RangeError(`a row has ${cells.length} values for ${FEATURES.length} features`);
    }
    row = new Map(FEATURES.map(({ name }, at) => [name, cells[at]]));
  }
  return (name) => {
    if (!(row instanceof Map ? row.has(name) : Object.hasOwn(row, name))) {
      throw new RangeError(`a row has no value for ${name}`);
    }
    return _read(BY_NAME.get(name), row instanceof Map ? row.get(name) : row[name]);
  };
}

function _read(feature, cell) {
  const { name, kind, ranges } = feature;
  if (kind === "categorical") return _category(feature, _symbol(cell));
  const text = _symbol(kind !== "ordinal" && typeof cell === "boolean" ? Number(cell) : cell);
  const value = kind === "ordinal" ? _rank(name, text) : kind === "date" ? _day(text) : _number(text);
  if (value === undefined && NO_NUMBER.test(text)) return NaN;
  if (value === undefined || (kind === "integer" && !Number.isInteger(value) && typeof value !== "bigint")) {
    const wanted = { ordinal: "one of its values", date: "a date such as 2025-01-31", integer: "an integer" };
    throw new RangeError(`${name} must be ${wanted[kind] ?? "a number"}, and "${text}" is not`);
  }
  if (ranges?.every(([least, greatest]) => value < (least ?? value) || value > (greatest ?? value))) {
    throw new RangeError(`${name} is ${text}, which is outside its allowed values`);
  }
  return value;
}

function _category({ places, spellings, unprinted }, text) {
  if (unprinted && !places.has(text)) text = [...text].filter((c) => !unprinted.includes(c)).join("");
  if (places.has(text)) return text;
  if (spellings.get("NA") === MISSING && NO_NUMBER.test(text)) return MISSING;
  return spellings.get(_identity(text)) ?? (places.has("(other)") ? "(other)" : text);
}

function _rank(name, text) {
  const { places, spellings } = BY_NAME.get(name);
  return places.get(text) ?? places.get(spellings.get(_identity(text)));
}

function _day(text) {
  const day = _identity(text);
  return /^\d{4}-\d\d-\d\d$/.test(day) && new Date(day).toJSON()?.startsWith(day) ? day : undefined;
}

function _number(text) {
  const infinity = /^(?:\+|(-))?inf(?:inity)?$/i.exec(text);
  return infinity ? (infinity[1] ? -1 : 1) * Number.MAX_VALUE : _finite(text);
}

/** The number that a text spells, if any. A whole number that a float might round is a BigInt. */
function _finite(text) {
  if (!NUMERAL.test(text)) return undefined;
  const number = Number(text);
  if (Math.abs(number) < 2 ** 53) return number;
  const [digits, exponent] = _decimal(text);
  const isFloat = /e/i.test(text) && (!Number.isFinite(number) || _isExact(number, text));
  if (!isFloat && exponent >= 0) return BigInt(digits) * 10n ** BigInt(exponent);
  return Number.isFinite(number) ? number : undefined;
}

/** A numeral's digits and its power of ten, with no zeros to spare. */
function _decimal(numeral) {
  const [, sign, whole, fraction = "", exponent = 0] = NUMERAL.exec(numeral);
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  if (!end) return ["0", 0];
  return [sign.replace("+", "") + digits.slice(0, end), +exponent - fraction.length + digits.length - end];
}

function _isExact(number, numeral) {
  return String(_decimal(String(number))) === String(_decimal(numeral));
}

function _symbol(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return MISSING;
  if (value instanceof Date) return _dateText(value);
  if (typeof value === "number" && Math.abs(value) >= 2 ** 53) return value.toExponential();
  return String(value).trim() || MISSING;
}

/** A Date is a day if it is midnight in UTC, as new Date("2025-01-31") is, or else local midnight. */
function _dateText(date) {
  if (Number.isNaN(date.getTime())) return MISSING;
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  const midnight = [date, local].find((each) => each.getTime() % 86_400_000 === 0);
  return midnight ? midnight.toISOString().slice(0, -14) : date.toISOString();
}

/** Two texts are one value exactly when their identities are equal. "01" is a code, and not 1. */
function _identity(text) {
  const number = _finite(text), moment = MOMENT.exec(text);
  if (moment) {
    const [, day, minute, second = ":00", fraction = "", zone = ""] = moment;
    const time = minute + second + fraction.replace(/\.?0*$/, "") + zone.replace("Z", "+00:00");
    return time === "00:00:00" ? day : `${day} ${time}`;
  }
  if (number === undefined) return /^(true|false)$/i.test(text) ? text.toLowerCase() : text;
  if (/^[+-]?0\d/.test(text) || (typeof number === "number" && !_isExact(number, text))) return text;
  return String(Math.abs(Number(number)) < 2 ** 53 ? number : BigInt(number));
}
