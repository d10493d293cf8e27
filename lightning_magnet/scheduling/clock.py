"""A problem's times on the clock, and back."""

import datetime
import math
import re
from dataclasses import dataclass

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.moments import DAY, Moment, parse_moment
from lightning_magnet.files.plans.presentation import shown

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": DAY}
_ROUNDING = 1e-4  # seconds


@dataclass(frozen=True)
class Clock:
    """Time 0 on the clock, and the unit that is counted from it.

    Attributes:
        start: Time 0, in seconds after midnight.
        date: Its date, if the problem has dates.
        unit: The unit of the problem's times.
        span: For how many seconds work is known to go on, which decides the day of a time that has no date.
    """

    start: float
    date: datetime.date | None
    unit: str
    span: float = 0.0

    @classmethod
    def of(cls, origin: str, unit: str, latest: float) -> "Clock":
        """From the ISO text of time 0, and the `latest` time that a problem speaks of."""
        moment = parse_moment(re.sub(r"(?<=:\d\d)[+-]\d\d:\d\d$", "", origin))  # its zone makes no difference
        return cls(moment.seconds or 0.0, moment.date, unit, min(latest * SECONDS[unit], DAY))

    @property
    def origin(self) -> str:
        """Time 0 as ISO text."""
        moment = self.moment_of(0)
        return moment.time().isoformat() if self.date is None else moment.isoformat()

    def seconds_of(self, moment: Moment, closes: bool = False) -> float:
        """The seconds from time 0. A date alone means its beginning, or its end if it `closes` something."""
        seconds = (DAY * closes if moment.seconds is None else moment.seconds) - self.start
        if moment.date is not None:
            if self.date is None:
                raise InputError("it has a date, but the problem's times have none. Give the time of day alone.")
            return seconds + DAY * (moment.date - self.date).days
        if moment.days is not None:
            return seconds + DAY * moment.days
        # An earlier hour is tomorrow's if that is nearer to the working time: 02:00 after a start at 22:00.
        is_earlier = seconds < 0 or (closes and seconds == 0)
        return seconds + DAY if is_earlier and seconds + DAY - self.span <= -seconds else seconds

    def time_of(self, moment: Moment, closes: bool = False) -> float:
        return self.seconds_of(moment, closes) / SECONDS[self.unit]

    def moment_of(self, time: float) -> datetime.datetime:
        """The whole second in which `time` falls. Without dates, time 0 is put on a day of no meaning."""
        midnight = datetime.datetime.combine(self.date or datetime.date(2000, 1, 1), datetime.time())
        try:
            return midnight + datetime.timedelta(seconds=self._whole_seconds(time))
        except OverflowError:
            raise InputError(f"the time {time:g} {self.unit} is too far off to have a date.") from None

    def _whole_seconds(self, time: float) -> int:
        return math.floor(self.start + time * SECONDS[self.unit] + _ROUNDING)

    def cell(self, time: float) -> datetime.datetime | datetime.time | str:
        """The time for a table, from which `time_of` gets it back to within a second.

        It is text, as "09:00 +1d", where the time of day alone would be taken for another day's.
        """
        if self.date is not None:
            return self.moment_of(time)
        whole = self._whole_seconds(time)
        days, seconds = divmod(whole, DAY)
        time_of_day = (datetime.datetime.min + datetime.timedelta(seconds=seconds)).time()
        is_plain = abs(self.seconds_of(Moment(seconds)) + self.start - whole) < 1
        return time_of_day if is_plain else f"{shown(time_of_day)} {days:+}d"

    def text(self, time: float) -> str:
        return shown(self.cell(time))
