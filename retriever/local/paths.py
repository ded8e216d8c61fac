"""Where the local node keeps its data, and where downloads are cached."""

import os
from pathlib import Path

import platformdirs

APP_NAME = "paragraph-retriever"


def default_home() -> Path:
    return _folder(os.environ.get("RETRIEVER_HOME") or platformdirs.user_data_dir(APP_NAME))


def download_cache() -> Path:
    return _folder(os.environ.get("RETRIEVER_CACHE") or platformdirs.user_cache_dir(APP_NAME))


def _folder(path: str) -> Path:
    return Path(path).expanduser().absolute()
