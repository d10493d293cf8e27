"""A study's database, and locks that the system frees the moment that their holder dies."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy
from filelock import Timeout
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage

from lightning_magnet.core.errors import InputError, Outage
from lightning_magnet.core.processes import file_lock
from lightning_magnet.tuning.config import Sweep

# So that the server notices, within about a minute, a machine that lost power or its network.
_KEEP_ALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
CONNECTION_ERRORS = (sqlalchemy.exc.DBAPIError, sqlalchemy.exc.PendingRollbackError, StorageInternalError)


class Storage:
    def __init__(self, sweep: Sweep) -> None:
        self._url, self._study = _url_of(sweep), sweep.config.study
        self.is_postgres = self._url.get_backend_name() == "postgresql"
        try:
            if self.is_postgres:
                self._engine = sqlalchemy.create_engine(
                    self._url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
                )
            # Commands that start together would otherwise all try to create the tables.
            with self._lock("tables", wait=True):
                waiting: dict[str, object] = (
                    {"pool_pre_ping": True} if self.is_postgres else {"connect_args": {"timeout": 120}}
                )
                self.optuna = RDBStorage(self._url.render_as_string(hide_password=False), engine_kwargs=waiting)
        except ImportError:
            raise InputError(
                "PostgreSQL needs its driver. Install the 'postgres' extra: pip install '.[postgres]'."
            ) from None
        except sqlalchemy.exc.SQLAlchemyError as error:
            raise InputError(f"storage: cannot open the database: {_cause_of(error, self._url)}") from None

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager["Lock | None"]:
        """Hold the study's lock `name`. Without `wait`, the block is given None if another holds it."""
        return self._lock(f"{self._study}/{name}", wait)

    def _lock(self, name: str, wait: bool) -> AbstractContextManager["Lock | None"]:
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        return self._advisory_lock(key, wait) if self.is_postgres else self._file_lock(key, wait)

    @contextmanager
    def _advisory_lock(self, key: int, wait: bool) -> Iterator["Lock | None"]:
        with self._engine.connect() as connection:
            connection.exec_driver_sql(_KEEP_ALIVE)
            take = sqlalchemy.func.pg_advisory_lock if wait else sqlalchemy.func.pg_try_advisory_lock
            taken = connection.scalar(sqlalchemy.select(take(sqlalchemy.cast(key, sqlalchemy.BigInteger))))
            try:
                yield None if taken is False else Lock(connection)
            finally:
                connection.invalidate()  # closing it frees the lock, and a dropped one could not be rolled back

    @contextmanager
    def _file_lock(self, key: int, wait: bool) -> Iterator["Lock | None"]:
        lock = file_lock(Path(str(self._url.database)).parent / ".locks" / f"{key:x}")
        try:
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout:
            yield None
            return
        try:
            yield Lock()
        finally:
            lock.release()


@dataclass(frozen=True)
class Lock:
    connection: sqlalchemy.Connection | None = None  # whose life is the lock's

    def require_held(self) -> None:
        """Raises one of `CONNECTION_ERRORS` if the lock has been lost, and another worker may have taken it."""
        if self.connection is not None:
            self.connection.exec_driver_sql("SELECT 1")


def outage_of(sweep: Sweep, error: Exception) -> Outage:
    """For one of `CONNECTION_ERRORS`."""
    cause = _cause_of(error, _url_of(sweep)).rstrip(".")
    return Outage(f"storage: the database failed: {cause}. Mend that, and the same command goes on.")


def _cause_of(error: BaseException, url: sqlalchemy.URL) -> str:
    """The driver's own words, without the password."""
    if isinstance(error, StorageInternalError) and error.__cause__ is not None:
        error = error.__cause__
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    for secret in filter(None, (url.password, url.query.get("password"))):
        cause = cause.replace(str(secret), "***")
    return cause


def _url_of(sweep: Sweep) -> sqlalchemy.URL:
    if sweep.storage is None:
        return sqlalchemy.URL.create("sqlite", database=str(sweep.folder.absolute() / "study.db"))
    advice = "storage must look like postgresql://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded."
    try:
        url = sqlalchemy.make_url(sweep.storage)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(advice) from None
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    if url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise InputError(advice)
    return url.set(drivername="postgresql+psycopg")
