"""`retriever export`, `install`, `doctor` and `reindex`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, UrlFlag, open_retriever

Model = Annotated[str | None, typer.Option(help="The embedding model.", show_default=False)]
Language = Annotated[str | None, typer.Option(help="The language to stem.", show_default=False)]
Shards = Annotated[int | None, typer.Option(help="The number of shards.", show_default=False)]
Replicas = Annotated[int | None, typer.Option(help="Replicas of each shard.", show_default=False)]
Quantize = Annotated[bool | None, typer.Option(help="Hold vectors in a quarter of the memory.", show_default=False)]
Synonyms = Annotated[
    list[str] | None, typer.Option("--synonym", help='A rule such as "car, automobile". Repeat it.', show_default=False)
]
AllCollections = Annotated[
    bool, typer.Option("--all-collections", help="Let the roles cover every collection of the prefix, not just this.")
]


def collections(url: UrlFlag = None, as_json: JsonFlag = False) -> None:
    """List the collections. One whose name starts with in- belongs to a folder that was given to --in."""
    from retriever.cluster.admin import collection_names

    retriever = open_retriever(None, url)
    names = collection_names(retriever.backend.connection, retriever.settings.prefix)
    typer.echo(json.dumps(names) if as_json else "\n".join(names) or "There is none yet.", err=not (names or as_json))


def export(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")] = Path("retriever-export"),
    collection: CollectionFlag = None,
    all_collections: AllCollections = False,
    model: Model = None,
    language: Language = None,
    shards: Shards = None,
    replicas: Replicas = None,
    quantize: Quantize = None,
    synonyms: Synonyms = None,
) -> None:
    """Write the mapping, templates, pipelines and roles as files to review and apply with curl."""
    from retriever.operations.export import export

    layout = {"language": language, "shards": shards, "replicas": replicas, "quantize": quantize, "synonyms": synonyms}
    for file in export(open_retriever(collection, None, model=model, **layout).settings, folder, all_collections):
        typer.echo(file)
    typer.echo(f"\nReview them, then run: sh {folder / 'apply.sh'} URL [curl options]")


def install(
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    all_collections: AllCollections = False,
    model: Model = None,
    language: Language = None,
    shards: Shards = None,
    replicas: Replicas = None,
    quantize: Quantize = None,
    synonyms: Synonyms = None,
) -> None:
    """Put the templates, pipeline, collection and roles into a cluster. It can be run again."""
    from retriever.operations.install import install

    layout = {"language": language, "shards": shards, "replicas": replicas, "quantize": quantize, "synonyms": synonyms}
    with open_retriever(collection, url, model=model, **layout) as retriever:
        for step in install(retriever.backend, dry_run, all_collections):
            typer.echo(f"{step.kind:<11}{step.name}: {step.outcome}")


def doctor(collection: CollectionFlag = None, url: UrlFlag = None, as_json: JsonFlag = False) -> None:
    """Check the cluster's version, plugins, rights, model and templates, and say how to mend each."""
    from retriever.cli.display import printable
    from retriever.operations.doctor import examine

    findings = []
    with open_retriever(collection, url) as retriever:
        for finding in examine(retriever.backend):
            findings.append(finding)
            if not as_json:
                typer.echo(f"{'ok' if finding.ok else 'FAIL':<6}{finding.subject:<12}{printable(finding.text)}")
    if as_json:
        typer.echo(json.dumps([asdict(finding) for finding in findings], indent=2))
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)


def reindex(
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    model: Model = None,
    language: Language = None,
    shards: Shards = None,
    replicas: Replicas = None,
    quantize: Quantize = None,
    synonyms: Synonyms = None,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild a collection from its stored text with another model, analyzer or shard count, while it stays in use."""
    from rich.console import Console

    from retriever.operations.reindex import reindex

    layout = {"language": language, "shards": shards, "replicas": replicas, "quantize": quantize, "synonyms": synonyms}
    with (
        open_retriever(collection, url, model=model, **layout) as retriever,
        Console(stderr=True).status("Reindexing") as status,
    ):
        done = reindex(retriever, lambda documents: status.update(f"Reindexing: {documents:,} documents copied"))
    if as_json:
        typer.echo(json.dumps(asdict(done), indent=2))
        return
    typer.echo(
        f"Reindexed {done.documents:,} documents into {done.index}, embedding {done.embedded:,} paragraphs anew."
    )
    typer.echo(f"Model: {done.model}. Language: {done.layout['language']}. Shards: {done.layout['shards']}.")
