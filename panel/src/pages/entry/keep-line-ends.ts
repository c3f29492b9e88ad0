const LINE_END = /\r\n|\r|\n/g;

/**
 * A text area turns every line end into LF. This function restores the original line ends in the edited text.
 * Unchanged lines at the start and at the end keep their own line ends. The lines between them get the line end that
 * the original text has at that position.
 */
export function keepLineEnds(original: string, edited: string): string {
  const ends = original.match(LINE_END) ?? [];
  const [before, after] = [original.split(LINE_END), edited.split(LINE_END)];
  const most = Math.min(before.length, after.length);
  let sameAtStart = 0;
  while (sameAtStart < most && before[sameAtStart] === after[sameAtStart]) sameAtStart++;
  let sameAtEnd = 0;
  while (sameAtStart + sameAtEnd < most && before.at(-1 - sameAtEnd) === after.at(-1 - sameAtEnd)) sameAtEnd++;

  let line = 0;
  return edited.replace(LINE_END, () => {
    const place = line >= after.length - sameAtEnd ? line + before.length - after.length : line;
    line++;
    return ends[place] ?? ends.at(-1) ?? '\n';
  });
}
