"""The settings of the service. Each field is also a `RESWEEP_` variable."""

from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import ByteSize, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from resweep.tokens import DEFAULT_HOME, ensure_token


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RESWEEP_",
        env_ignore_empty=True,
        frozen=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    home: Path = Field(default=DEFAULT_HOME, validate_default=True)
    """The private folder that holds the SQLite database and the default token."""
    host: str = "127.0.0.1"
    port: int = Field(default=8642, ge=0, le=65535)
    cpus: int | None = Field(default=None, ge=0)
    """Workers on this machine. By default, one for each CPU that the process may use."""
    memory: ByteSize | None = None
    """The most memory to use on this machine. A cgroup's or a Slurm job's limit applies too."""
    database_url: str | None = Field(default=None, repr=False)
    """`postgresql://…` or `sqlite:///…`. By default, SQLite in `home`."""
    ray_address: str | None = None
    """`host:port` of a cluster's head. By default, sweeps run on local worker processes."""
    node_address: str | None = None
    """Where the cluster reaches this machine. By default, its address on the way to the head."""
    token: SecretStr | None = None
    """What clients of the API must send. By default, a random token that is kept in `home`."""
    ray_token: SecretStr | None = None
    """What the machines of a cluster must send each other. It must differ from `token`."""
    job_timeout: float = Field(default=120, gt=0)
    """Seconds after which a job with no answer is sent again. They double with each attempt."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("memory")
    @classmethod
    def _enough(cls, memory: ByteSize | None) -> ByteSize | None:
        if memory is not None and memory < 500e6:
            raise ValueError("it must be at least 500MB, written with its unit")
        return memory

    def prepare_token(self) -> str:
        """Return the token of the API, and make it in `home` if none is set or kept there."""
        return self.token.get_secret_value() if self.token else ensure_token(self.home)

    def prepare_database_url(self) -> str:
        """Return the URL of the database, and make `home` if that is where it lives."""
        if self.database_url is not None:
            return self.database_url
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return f"sqlite:///{quote(str(self.home / 'resweep.db'))}"
