"""Upload and delete."""

from copy import copy
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Form, Request, Response, UploadFile

from retriever.core import Retriever
from retriever.documents import Report
from retriever.errors import NotFoundError, ReadError, without_places
from retriever.server.exchange import WritableView, json_object, json_reply

# An upload has no file to draw its pages from later, so a copy is kept unless the operator has said otherwise.
KEPT_ORIGINALS_MB = 20

router = APIRouter(tags=["Documents"])


@router.post("/documents", response_model=Report)
async def upload_document(
    request: Request,
    view: WritableView,
    file: UploadFile,
    source: Annotated[str, Form()] = "uploads",
    labels: Annotated[str, Form(description='A JSON object, such as {"team": "legal"}.', examples=["{}"])] = "{}",
) -> Response:
    """Stores a file as `source/name`, in place of any document of that id. It is searchable when this returns."""
    given = json_object(labels or "{}", "The field labels")

    def store() -> Report:
        return _keeping_originals(view).upload(file.filename or "", file.file.read(), source=source, labels=given)

    # The others wait on disk, so that only one file is in memory.
    report = await to_thread.run_sync(store, limiter=request.app.state.one_upload)
    if report.failed and not (report.added or report.updated or report.unchanged):
        raise ReadError(f"{report.failed[0].name} was not stored. {report.failed[0].reason}")
    request.app.state.readiness.probe()  # after a first upload, it loads the models that a search needs
    for failure in (*report.failed, *report.incomplete):
        failure.reason = without_places(failure.reason)
    # Stored vectors are reused across scopes, so this count would tell whether a hidden document holds the same text.
    report.embedded = 0 if view.scope else report.embedded
    return json_reply(report)


@router.delete("/documents/{document_id:name}", status_code=204)
def delete_document(view: WritableView, document_id: str) -> None:
    """A synced document comes back with the next sync, unless its file is deleted too."""
    report = view.delete([document_id])
    if report.failed:
        raise ReadError(f"{document_id} was not deleted. {report.failed[0].reason}")
    if not report.removed:
        raise NotFoundError(f"There is no document {document_id!r}.")


def _keeping_originals(view: Retriever) -> Retriever:
    if "keep_originals_mb" in view.settings.model_fields_set:
        return view
    keeping = copy(view)
    keeping.settings = view.settings.model_copy(update={"keep_originals_mb": KEPT_ORIGINALS_MB})
    return keeping
