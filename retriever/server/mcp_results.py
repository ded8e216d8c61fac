"""A tool's reply as an MCP result that a client will not refuse for its size."""

import io
from base64 import b64encode

import orjson
from mcp import types

from retriever.settings import Settings
from retriever.tools.reply import Reply

# Clients refuse a result past 25,000 tokens or a megabyte. They count text, structured content and images together.
_CLIENT_TOKENS = 25_000
MOST_IMAGES = 4
_IMAGE_TOKENS, _IMAGE_BYTES = 1600, 150_000
# Leaves room for the images, and for a tokenizer that counts a third more than ours.
_MOST_TEXT_TOKENS = 14_000
_BYTES_A_TOKEN = 2  # at the worst, as in ids and numbers


def text_budget(settings: Settings) -> int:
    return min(settings.max_tokens, _MOST_TEXT_TOKENS)


def to_result(reply: Reply) -> types.CallToolResult:
    """Some clients show a model only the structured content, so that comes whole or not at all."""
    size = len(reply.text.encode()) + len(orjson.dumps(reply.data))
    fits = size <= _BYTES_A_TOKEN * (_CLIENT_TOKENS - _IMAGE_TOKENS * len(reply.images))
    content: list[types.ContentBlock] = [types.TextContent(text=reply.text)]
    content += (_picture(image.png) for image in reply.images)
    if fits and not reply.is_error:
        return types.CallToolResult(content=content, structured_content=reply.data)
    return types.CallToolResult(content=content, is_error=reply.is_error)


def _picture(png: bytes) -> types.ImageContent:
    data, kind = (png, "image/png") if len(png) <= _IMAGE_BYTES else (_compressed(png), "image/jpeg")
    return types.ImageContent(data=b64encode(data).decode(), mime_type=kind)


def _compressed(png: bytes) -> bytes:
    from PIL import Image

    picture = Image.open(io.BytesIO(png)).convert("RGB")
    while True:
        for quality in (75, 50):
            jpeg = io.BytesIO()
            picture.save(jpeg, "JPEG", quality=quality, optimize=True)
            if jpeg.tell() <= _IMAGE_BYTES:
                return jpeg.getvalue()
        picture.thumbnail((max(picture.size) * 0.85,) * 2)
