"""Writes all that the cluster needs as files to review, with a script that applies them by curl."""

import json
from pathlib import Path
from typing import Any

from retriever.cluster.admin import role_path
from retriever.cluster.collection import alias_of, first_aliases, fusion_pipeline, new_definition
from retriever.cluster.server import OLDEST
from retriever.cluster.stored import digest
from retriever.errors import InputError
from retriever.models.embedder import Embedder
from retriever.operations.roles import restricted_example, roles
from retriever.profiles import load_profiles
from retriever.settings import Settings

_SCRIPT = """\
#!/bin/sh
# Applies these files. It can be run again.
#   sh apply.sh https://host:9200 [curl options, such as --netrc --cacert ca.pem]
set -eu
url=${{1:?Give the URL of the cluster}}; url=${{url%/}}; shift
here=$(dirname "$0")

exists() {{ path=$1; shift; curl --silent --fail --output /dev/null "$@" "$url$path"; }}
put() {{
  file=$1 path=$2; shift 2
  curl --silent --show-error --fail-with-body -X PUT -H 'Content-Type: application/json' \\
    --data-binary "@$here/$file" "$@" "$url$path"
  echo " $path"
}}

{templates}

if curl --silent --fail "$@" "$url/_cat/plugins?format=json" | grep -q neural-search; then
  # The same pipeline as OpenSearch 2.19 and 3.0 spell it, and as later versions do.
  {pipelines}
fi

{collection}

if exists /_plugins/_security/health "$@"; then
  # A role that exists is kept, since it may have been narrowed.
  {roles}
  # An example of document-level security:
  # {example}
fi
"""


def export(settings: Settings, folder: Path, all_collections: bool = False) -> list[Path]:
    """Needs no cluster. Returns the files written."""
    profiles = load_profiles(settings.prefix, settings.profiles_folder)
    files: dict[str, str] = {}

    def put(file: str, path: str, body: dict[str, Any], unless: str = "") -> str:
        files[file] = json.dumps(body, indent=2, ensure_ascii=False) + "\n"
        return f'exists {unless} "$@" || ' * bool(unless) + f'put {file} {path} "$@"'

    # Fusion starts in Python, which is right everywhere. `retriever doctor` turns native fusion on where it is too.
    definition = new_definition(settings, Embedder(settings).identity, None)
    index = f"{alias_of(settings)}.{digest(definition)[:8]}"
    definition["aliases"] = first_aliases(settings, index)
    pipelines = {"rrf-2.19": fusion_pipeline(profiles, OLDEST), "rrf-3.1": fusion_pipeline(profiles, (3, 1))}
    example, restricted = restricted_example(settings, all_collections)
    files["apply.sh"] = _SCRIPT.format(
        templates="\n".join(
            put(f"templates/{one.name}.json", one.path, one.body) for one in profiles.templates.values()
        ),
        pipelines="\n  ".join(put(f"pipelines/{name}.json", one.path, one.body) for name, one in pipelines.items()),
        collection=put("collection.json", f"/{index}", definition, unless=f"/{alias_of(settings)}"),
        roles="\n  ".join(
            put(f"roles/{name.rpartition('-')[2]}.json", role_path(name), role, unless=role_path(name))
            for name, role in roles(settings, all_collections).items()
        ),
        example=put("roles/restricted-reader-example.json", role_path(example), restricted),
    )
    ids = {name: one.id for name, one in (profiles.templates | pipelines).items()}
    files["ids.json"] = json.dumps(ids, indent=2) + "\n"
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be written to: {error.strerror}. Name another.") from None
    return [folder / name for name in files]
