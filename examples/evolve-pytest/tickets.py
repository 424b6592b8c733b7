"""The program: two versions of a model, and their contract."""

from pathlib import Path
from typing import Literal, TypedDict

from pydantic import BaseModel, Field

from callpact import Contract


class TicketV1(BaseModel):
    subject: str = Field(min_length=1)
    priority: Literal["low", "medium", "high"]
    tags: list[str] = Field(default_factory=list)


class Ticket(BaseModel):
    title: str = Field(min_length=1)
    priority: int = Field(ge=1, le=3)
    tags: list[str] = Field(default_factory=list)


class Routing(TypedDict):
    queue: Literal["pager", "inbox"]


FILE = Path(__file__).with_name("ticket.yaml")

ticket: Contract[Ticket, Routing] = Contract(FILE, schemas={1: TicketV1, 2: Ticket})
