const WEEKDAYS = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT', 'SUN'];
const FULL_NAMES = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];

/** A number that stands for a weekday, and not for a step or for a week of the month. */
const WEEKDAY_NUMBER = /(?<![/#\d])[1-7](?!\d)/g;

/** Says why a cron of five or six fields means different things to different schedulers, or gives null. */
export function ambiguityOf(cron: string): string | null {
  const fields = cron.split(' ');
  const weekday = fields.at(-1) ?? '';
  const [day, last] = [fields.length - 3, fields.length - 1];
  // Amazon EventBridge also has six fields, but they start with the minute.
  if (fields.some((field, index) => field.includes('?') && index !== day && index !== last))
    return '"?" is only for the day or the weekday. Of six fields, the first is the second and the last is the weekday, not the year';
  if (/(^|[ ,])\//.test(cron)) return 'a step needs a start, as in */15 or 5/15';
  if (/(^|[,+])\w+\//.test(weekday))
    return 'a step through the weekdays needs a range, as in MON-FRI/2, because schedulers differ on where the week ends';

  // Quartz counts Sunday as 1. Its "?", "L" and "#" show that a cron may have been written for it.
  const [number] = weekday.match(WEEKDAY_NUMBER)?.map(Number) ?? [];
  if (number === undefined || !(cron.includes('?') || /[L#]/i.test(weekday))) return null;
  const named = (first: number): string =>
    weekday.replace(/L(\d)/gi, '$1L').replace(WEEKDAY_NUMBER, (digit) => `${WEEKDAYS[Number(digit) - first]}`);
  return `${number} is ${FULL_NAMES[number]} in cron and ${FULL_NAMES[number - 1]} in Quartz. Write the weekday by its name: ${named(0)} or ${named(1)}`;
}
