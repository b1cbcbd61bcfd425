"""A live session over a WebSocket: sound and commands in, frames out at the avatar's own rate."""

import asyncio
import json
import struct
import time
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from lipwright.api.session import FULL_SCALE, Session
from lipwright.runtime.errors import LipwrightError

HEADER = struct.Struct("<diI")
"""A frame's time in seconds, its utterance or -1, and how many int16 samples come before its JPEG."""
MAX_MESSAGE_BYTES = 2**22
CATCH_UP_S, PATIENCE_S = 0.5, 10.0
"""How much lateness is made up for, and how long a client may leave a frame unread."""


def jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


async def converse(socket: WebSocket, begin: Callable[[], Session]) -> None:
    """Run the session that `begin` makes, until the client leaves or is told of an error."""
    await socket.accept()
    with suppress(WebSocketDisconnect, TimeoutError):
        try:
            await _Conversation(socket, await asyncio.to_thread(begin)).run()
        except LipwrightError as error:
            if socket.application_state == WebSocketState.CONNECTED:
                async with asyncio.timeout(PATIENCE_S):
                    await socket.send_json({"type": "error", "message": str(error)})
                    await socket.close(WS_1008_POLICY_VIOLATION)


class _Conversation:
    def __init__(self, socket: WebSocket, session: Session) -> None:
        self._socket, self._session = socket, session
        # Held from pulling a frame to sending it, so that no speech follows the word of its interruption.
        self._turn = asyncio.Lock()

    async def run(self) -> None:
        session, picture = self._session, self._session.format
        shape = {"width": picture.width, "height": picture.height, "fps": float(picture.rate)}
        await self._send({"type": "ready", **shape, "rate": session.rate, "look_ahead_ms": session.look_ahead_ms})
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen())
                tasks.create_task(self._speak())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _send(self, message: bytes | dict[str, object]) -> None:
        async with asyncio.timeout(PATIENCE_S):
            await (self._socket.send_bytes(message) if isinstance(message, bytes) else self._socket.send_json(message))

    async def _listen(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            if (sound := message.get("bytes")) is not None:
                await asyncio.to_thread(self._session.push, sound)
            elif _command(message["text"]) == "end":
                await asyncio.to_thread(self._session.end_utterance)
            else:
                async with self._turn:
                    await self._send({"type": "interrupted", **self._session.interrupt()._asdict()})
        raise WebSocketDisconnect

    async def _speak(self) -> None:
        """A frame is made only once the last has been taken, so a slow client slows the clock and fills nothing."""
        due_s = time.monotonic()
        while True:
            async with self._turn:
                for message in await asyncio.to_thread(self._next_messages):
                    await self._send(message)
            due_s = max(due_s + 1 / self._session.format.rate, time.monotonic() - CATCH_UP_S)
            await asyncio.sleep(due_s - time.monotonic())

    def _next_messages(self) -> list[bytes | dict[str, object]]:
        frame = self._session.pull()
        header = HEADER.pack(frame.time_s, -1 if frame.utterance is None else frame.utterance, len(frame.sound))
        sound = np.minimum(frame.sound * FULL_SCALE, FULL_SCALE - 1).astype("<i2")
        packet = header + sound.tobytes() + jpeg(self._session.rgb(frame))
        return [packet, {"type": "finished", "utterance": frame.utterance}] if frame.last else [packet]


def _command(text: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if (command := json.loads(text)["type"]) in ("end", "interrupt"):
            return command
    raise LipwrightError('a text message must be {"type": "end"} or {"type": "interrupt"}')
