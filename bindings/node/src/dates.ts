/** Reading ISO 8601. `Date` itself knows only some of its forms, and guesses at any other text. */

const DAY = String.raw`([+-]?\d{4})(?:-?W(\d\d)(?:-?(\d))?|-?(\d\d)(?:-?(\d\d))?|-?(\d{3}))?`;
const TIME = String.raw`(\d\d)(?::?(\d\d)(?::?(\d\d))?)?(?:[.,](\d+))?(?:(Z)|([+-])(\d\d)(?::?(\d\d))?)?`;
const ISO = new RegExp(`^${DAY}(?:[T ]${TIME})?$`, "i");
const DAY_MS = 86_400_000;

/** `Date.UTC` would read the year 50 as 1950. */
function midnight(year: number, month: number, day: number): Date {
  return new Date(new Date(0).setUTCFullYear(year, month - 1, day));
}

function dayOf([written, week, weekday = "1", month = "1", day = "1", ordinal]: (string | undefined)[]) {
  const year = Number(written);
  if (week) {
    // January 4 is in the first week, and a week is in the year of its Thursday.
    const thursday = 8 - (midnight(year, 1, 4).getUTCDay() || 7) + 7 * (Number(week) - 1);
    const exists = midnight(year, 1, thursday).getUTCFullYear() === year;
    return exists ? midnight(year, 1, thursday - 4 + Number(weekday)) : undefined;
  }
  const date = midnight(year, Number(month), Number(ordinal ?? day));
  const exists = date.getUTCFullYear() === year && (ordinal || date.getUTCMonth() + 1 === Number(month));
  return exists ? date : undefined;
}

/** As for `Date`, a day alone starts at midnight UTC, and a time with no offset is local. */
export function isoDate(text: string): Date | undefined {
  const parts = ISO.exec(text);
  const day = parts ? dayOf(parts.slice(1, 7)) : undefined;
  const [hour, minute, second, fraction = "0", utc, sign, hours = "0", minutes = "0"] = parts?.slice(7) ?? [];
  if (!day || hour === undefined) return day;
  const unit = second ? 1000 : minute ? 60_000 : 3_600_000;
  const time =
    1000 * (3600 * Number(hour) + 60 * Number(minute ?? 0) + Number(second ?? 0)) +
    Math.floor((Number(fraction.slice(0, 9).padEnd(9, "0")) * unit) / 1e9);
  // A `Date` has no leap second.
  if (time > DAY_MS || Number(second) > 59) return undefined;
  const offset = (sign === "-" ? -1 : 1) * 60_000 * (60 * Number(hours) + Number(minutes));
  if (utc ?? sign) return new Date(day.getTime() + time - offset);
  const local = new Date(2000, 0, 1, 12);
  local.setFullYear(day.getUTCFullYear(), day.getUTCMonth(), day.getUTCDate());
  return new Date(local.setHours(0, 0, 0, time));
}
