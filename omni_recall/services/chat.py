"""A chat model behind an OpenAI-compatible /chat/completions endpoint."""

from dataclasses import dataclass, field

from omni_recall.config.settings import Settings
from omni_recall.errors import ModelError
from omni_recall.records import storable
from omni_recall.services.http import post_json


@dataclass(frozen=True, slots=True)
class ChatModel:
    base_url: str
    token: str | None = field(repr=False)
    model: str

    def complete(self, system: str, user: str) -> str:
        # No temperature or response format: some models refuse them.
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        reply = post_json(
            f"{self.base_url.rstrip('/')}/chat/completions",
            {"model": self.model, "messages": messages},
            self.token,
        )
        match reply:
            case {"choices": [{"finish_reason": "length"}, *_]}:
                raise ModelError(f"the answer of {self.model} was cut off at its length limit")
            case {"choices": [{"message": {"content": str(answer)}}, *_]}:
                # Open reasoning models put their thinking before the answer.
                if answer := storable(answer).rpartition("</think>")[2].strip():
                    return answer
        raise ModelError(f"{self.model} gave no text; check that it is a chat model")


def configured_chat(settings: Settings) -> ChatModel | None:
    if not settings.chat_model:
        return None
    return ChatModel(settings.chat_url, settings.embeddings.token, settings.chat_model)
