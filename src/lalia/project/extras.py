"""Imports a library that a plain install leaves out."""

import importlib
from types import ModuleType

from lalia.errors import LaliaError

_PACKAGES = {"sklearn": "scikit-learn", "aio_pika": "aio-pika"}
_EXTRAS = {
    "psycopg": "postgresql",
    "pymysql": "mysql",
    "pymongo": "mongodb",
    "aio_pika": "rabbitmq",
    "aiokafka": "kafka",
}


def install_command(library: str) -> str:
    return f'pip install ".[{_EXTRAS.get(library, library)}]"'  # cmd.exe keeps single quotes


def require(module: str, component: str) -> ModuleType:
    library = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise LaliaError(
            f"{component} needs {_PACKAGES.get(library, library)}, which is not installed. "
            f"In Lalia's folder, run: {install_command(library)}"
        ) from None
