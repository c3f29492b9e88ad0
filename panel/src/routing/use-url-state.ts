import { navigate, queryString, readPlace, usePlace } from './location.ts';

export type UrlState = Readonly<Record<string, string | undefined>>;
type SetUrlState = (changes: Record<string, string | number | readonly string[] | undefined>) => void;

/**
 * State that is stored in the URL's query. An empty value removes its parameter, and any change returns to the first
 * page of the list.
 */
export function useUrlState(): [UrlState, SetUrlState] {
  return [usePlace().query, setUrlState];
}

const setUrlState: SetUrlState = (changes) => {
  const { path, query, lists } = readPlace();
  navigate(`#${path}${queryString({ ...query, ...lists, offset: undefined, cursor: undefined, ...changes })}`);
};

/** The page of a list that the URL asks for. */
export function pageOf(state: UrlState): { limit: number; offset: number } {
  return { limit: Number(state.limit) || 50, offset: Number(state.offset) || 0 };
}
