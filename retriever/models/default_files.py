"""The files of the default model: downloaded once, and its graph fused once."""

import hashlib
from pathlib import Path

from retriever.errors import ModelError
from retriever.local.files import build_once
from retriever.local.paths import download_cache

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
PUBLISHED_GRAPH = "onnx/model_quantized.onnx"


def model_file(name: str, folder: Path | None) -> Path:
    if folder:
        if not (folder / name).is_file():
            raise ModelError(f"{folder} has no {name}. Copy it there from {_REPOSITORY} on huggingface.co.")
        return folder / name
    # A folder of our own, so that a search neither imports the hub's client nor asks the hub.
    downloads = download_cache() / "models" / _REPOSITORY
    if not (downloads / name).is_file():
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(_REPOSITORY, name, local_dir=downloads)
        except Exception as error:
            raise ModelError(
                f"The model {_REPOSITORY} could not be downloaded ({type(error).__name__}). Check the connection "
                f"to huggingface.co, or copy tokenizer.json and {PUBLISHED_GRAPH} to a folder and set model_folder."
            ) from error
    return downloads / name


def fused_model(folder: Path | None) -> Path | bytes:
    """Kept in the cache under a name that changes with the published file, and with the code that fuses it."""
    published = model_file(PUBLISHED_GRAPH, folder).resolve()
    status, recipe = published.stat(), Path(__file__).with_name("fused_graph.py").read_bytes()
    origin = hashlib.sha256(repr((published, status.st_size, status.st_mtime_ns, recipe)).encode()).hexdigest()

    def fused() -> bytes:
        from retriever.models.fused_graph import fuse

        return fuse(published)

    try:
        return build_once(download_cache() / "fused" / f"{origin[:16]}.onnx", lambda draft: draft.write_bytes(fused()))
    except OSError:  # a container may have nowhere to write
        return fused()
