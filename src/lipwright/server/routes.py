"""The HTTP and WebSocket routes."""

import asyncio
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response, WebSocket
from fastapi.requests import HTTPConnection
from fastapi.responses import FileResponse

from lipwright.api.description import info
from lipwright.api.session import LOOK_AHEAD_MS, Session
from lipwright.media.frame import to_rgb
from lipwright.media.sound import SPEECH_RATE
from lipwright.runtime.errors import LipwrightError
from lipwright.server import stream
from lipwright.server.refusal import Refusal
from lipwright.server.schemas import AvatarOrder, AvatarView, JobView, Problem, RenderOrder, TrainingOrder, UploadView
from lipwright.server.studio import Member, Studio

router = APIRouter(prefix="/api", responses={code: {"model": Problem} for code in (422, "4XX")})


async def _studio(connection: HTTPConnection) -> Studio:
    return connection.app.state.studio


Here = Annotated[Studio, Depends(_studio)]


def _binary(media_type: str) -> dict[str, object]:
    return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}


def _view(member: Member) -> AvatarView:
    return AvatarView(id=member.id, name=member.file.stem, removable=member.removable, info=info(member.avatar))


@router.post("/uploads", status_code=201, openapi_extra={"requestBody": _binary("application/octet-stream")})
async def upload(
    studio: Here, request: Request, name: Annotated[str, Query(description="What messages should call the file.")]
) -> UploadView:
    """Store footage, sound or an avatar file. The body is the file itself."""
    size_bytes = int(request.headers.get("content-length", 0))
    with studio.storage.receiving(name, size_bytes) as stored, stored.path.open("wb") as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
    return UploadView(id=stored.id, name=stored.name)


@router.delete("/uploads/{upload_id}", status_code=204)
def remove_upload(studio: Here, upload_id: str) -> None:
    studio.storage.remove(upload_id)


@router.get("/avatars")
def list_avatars(studio: Here) -> list[AvatarView]:
    return [_view(member) for member in studio.members()]


@router.post("/avatars", status_code=201)
def open_avatar(studio: Here, order: AvatarOrder) -> AvatarView:
    """Add the avatar in an uploaded file."""
    return _view(studio.open(order.upload))


@router.delete("/avatars/{avatar_id}", status_code=204)
def remove_avatar(studio: Here, avatar_id: str) -> None:
    studio.remove(avatar_id)


@router.get("/avatars/{avatar_id}/file", response_class=Response, responses={200: _binary("application/octet-stream")})
def download_avatar(studio: Here, avatar_id: str) -> Response:
    file = studio.saved(avatar_id)
    return FileResponse(file.path, filename=file.name, media_type="application/octet-stream")


@router.get("/avatars/{avatar_id}/portrait", response_class=Response, responses={200: _binary("image/jpeg")})
def portrait(studio: Here, avatar_id: str) -> Response:
    loop = studio.member(avatar_id).avatar.loop
    return Response(stream.jpeg(to_rgb(next(loop.pixels()), loop.format.matrix)), media_type="image/jpeg")


@router.post("/trainings", status_code=202)
def train(studio: Here, order: TrainingOrder) -> JobView:
    """Queue the training of an avatar. The finished job names it."""
    return JobView.model_validate(studio.train(order.footage, order.face))


@router.post("/renders", status_code=202)
def render(studio: Here, order: RenderOrder) -> JobView:
    """Queue a video of an avatar saying some sound."""
    job = studio.render(order.avatar, order.sound, order.onto, quality=order.quality, original=order.original)
    return JobView.model_validate(job)


@router.get("/jobs/{job_id}")
def follow_job(studio: Here, job_id: str) -> JobView:
    return JobView.model_validate(studio.jobs[job_id])


@router.delete("/jobs/{job_id}")
def cancel_job(studio: Here, job_id: str) -> JobView:
    """Cancel a job or, if it is over, forget it and delete its videos."""
    return JobView.model_validate(studio.jobs.cancel(job_id))


@router.get("/jobs/{job_id}/{output}", response_class=Response, responses={200: _binary("video/mp4")})
def download_video(studio: Here, job_id: str, output: Literal["video", "original"]) -> Response:
    job = studio.jobs[job_id]
    if job.state != "done" or not (file := job.outputs.get(output)):
        raise Refusal(HTTPStatus.NOT_FOUND, f"this job has no finished {output}")
    return FileResponse(file.path, filename=file.name, media_type="video/mp4")


@router.websocket("/avatars/{avatar_id}/live")
async def live(
    studio: Here, socket: WebSocket, avatar_id: str, rate: int = SPEECH_RATE, look_ahead_ms: float = LOOK_AHEAD_MS
) -> None:
    seats: asyncio.Semaphore = socket.app.state.seats

    def refuse() -> Session:
        raise LipwrightError("the server has as many live sessions as it allows; see --max-live")

    def begin() -> Session:
        with studio.storage.retelling([]):
            return Session(studio.member(avatar_id).avatar, rate=rate, look_ahead_ms=look_ahead_ms)

    if seats.locked():
        return await stream.converse(socket, refuse)
    async with seats:
        await stream.converse(socket, begin)
