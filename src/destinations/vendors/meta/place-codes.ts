import { iso31661 } from 'iso-3166/1.js';

/** The states of the US, and the provinces and territories of Canada. */
const STATES = `
  ak Alaska, al Alabama, ar Arkansas, az Arizona, ca California, co Colorado, ct Connecticut, dc District of Columbia,
  de Delaware, fl Florida, ga Georgia, hi Hawaii, ia Iowa, id Idaho, il Illinois, in Indiana, ks Kansas, ky Kentucky,
  la Louisiana, ma Massachusetts, md Maryland, me Maine, mi Michigan, mn Minnesota, mo Missouri, ms Mississippi,
  mt Montana, nc North Carolina, nd North Dakota, ne Nebraska, nh New Hampshire, nj New Jersey, nm New Mexico,
  nv Nevada, ny New York, oh Ohio, ok Oklahoma, or Oregon, pa Pennsylvania, ri Rhode Island, sc South Carolina,
  sd South Dakota, tn Tennessee, tx Texas, ut Utah, va Virginia, vt Vermont, wa Washington, wi Wisconsin,
  wv West Virginia, wy Wyoming,
  ab Alberta, bc British Columbia, mb Manitoba, nb New Brunswick, nl Newfoundland, ns Nova Scotia,
  nt Northwest Territories, nu Nunavut, on Ontario, pe Prince Edward Island, qc Quebec, sk Saskatchewan, yt Yukon`;

/** Everyday names that are not those of ISO 3166. */
const OTHER_COUNTRY_NAMES = `
  bn Brunei, bo Bolivia, bq Bonaire, cd Democratic Republic of the Congo, cd Congo Kinshasa,
  cd Congo the Democratic Republic of the, ci Ivory Coast, cv Cape Verde, cz Czech Republic, fk Falkland Islands,
  fm Micronesia, gb UK, gb United Kingdom, gb Great Britain, gb England, gb Scotland, gb Wales, gb Northern Ireland,
  ir Iran, kp North Korea, kr South Korea, la Laos, md Moldova, mf Saint Martin, mk Macedonia, nl Netherlands,
  ps Palestine, ru Russia, sx Sint Maarten, sy Syria, sz Swaziland, tl East Timor, tr Turkey, tw Taiwan, tz Tanzania,
  us United States, va Vatican, ve Venezuela, vg British Virgin Islands, vi US Virgin Islands`;

/** Maps a place's name, reduced by `lettersOf`, to its two-letter code. */
type Codes = ReadonlyMap<string, string>;

let states: Codes | undefined;
let countries: Codes | undefined;

export function asStateCode(text: string): string {
  states ??= new Map(readList(STATES));
  return codeOf(text, states);
}

export function asCountryCode(text: string): string {
  countries ??= new Map([
    ...iso31661.flatMap(({ alpha2, alpha3, name }) =>
      [alpha3, name].map((one) => [lettersOf(one), alpha2.toLowerCase()] as const),
    ),
    ...readList(OTHER_COUNTRY_NAMES),
  ]);
  return codeOf(text, countries);
}

/** The code of the longest name in a text. If it has none, Meta takes its first two letters from a to z. */
function codeOf(text: string, codes: Codes): string {
  const letters = lettersOf(text);
  const name = letters.length <= 3 || codes.has(letters) ? letters : longestNameIn(letters, codes);
  return codes.get(name) ?? text.replace(/[^a-z]/g, '').slice(0, 2);
}

/**
 * Finds the longest known name inside the text. Names of up to three letters are ignored, because they occur inside too
 * many words.
 */
function longestNameIn(letters: string, codes: Codes): string {
  let longest = '';
  for (const name of codes.keys())
    if (name.length > Math.max(3, longest.length) && letters.includes(name)) longest = name;
  return longest;
}

function readList(list: string): [name: string, code: string][] {
  return list.split(',').map((entry) => [lettersOf(entry).slice(2), lettersOf(entry).slice(0, 2)]);
}

/** In lower case and without accents. */
function lettersOf(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
}
