"""Types as people write them, each with a valid value."""

import dataclasses
import datetime
import enum
import json
import os
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, HttpUrl, field_validator, model_validator
from typing_extensions import TypedDict


class Forecast(BaseModel):
    city: str
    days: int = 1


class Row(BaseModel):
    id: int = Field(ge=0)
    name: str = Field(min_length=1, max_length=64)
    score: float
    active: bool
    tags: list[str]


class Table(BaseModel):
    rows: list[Row]


class Address(BaseModel):
    street: str
    city: str
    postcode: str


class Customer(BaseModel):
    name: str
    address: Address
    phone: str | None = None


class Order(BaseModel):
    customer: Customer
    ship_to: Address | None = None
    notes: dict[str, Any] = {}


class Search(BaseModel):
    query: str
    limit: int = 10
    offset: int = 0
    exact: bool = False
    fields: list[str] = []
    language: str | None = None


class Circle(BaseModel):
    radius: float


class Box(BaseModel):
    width: float
    height: float


class LabelledBox(Box):
    label: str


class Drawing(BaseModel):
    shapes: list[Circle | Box | LabelledBox]


class Click(BaseModel):
    kind: Literal["click"]
    x: int
    y: int


class Press(BaseModel):
    kind: Literal["press"]
    key: str


class Script(BaseModel):
    steps: list[Annotated[Click | Press, Field(discriminator="kind")]]


class Booking(BaseModel):
    reference: str
    arrives: datetime.date
    made: datetime.datetime


class Bookings(BaseModel):
    bookings: list[Booking]


class Priority(enum.Enum):
    LOW = "low"
    HIGH = "high"


class Ticket(BaseModel):
    title: str
    priority: Priority
    state: Literal["new", "open", "closed"]


class Period(BaseModel):
    name: str
    start: int
    end: int

    @field_validator("name")
    @classmethod
    def stripped(cls, name: str) -> str:
        return name.strip()

    @model_validator(mode="after")
    def in_order(self) -> "Period":
        if self.start > self.end:
            raise ValueError("it ends before it starts")
        return self


class Mail(BaseModel):
    to: list[str]
    subject: str

    @field_validator("to", mode="before")
    @classmethod
    def split(cls, sent: object) -> object:
        return sent.split(";") if isinstance(sent, str) else sent


class Profile(BaseModel):
    user_id: int = Field(alias="userId")
    display_name: str = Field(alias="displayName")


class Payment(BaseModel):
    id: uuid.UUID
    amount: Decimal
    receipt: HttpUrl


class Note(BaseModel):
    title: str
    body: str


@dataclasses.dataclass
class RowData:
    id: int
    name: str
    score: float
    active: bool
    tags: list[str]


@dataclasses.dataclass
class TableData:
    rows: list[RowData]


class RowDict(TypedDict):
    id: int
    name: str
    score: float
    active: bool
    tags: list[str]


class TableDict(TypedDict):
    rows: list[RowDict]


def rows(count: int) -> list[dict[str, Any]]:
    return [
        {"id": at, "name": f"row {at}", "score": at * 1.25, "active": at % 3 == 0, "tags": ["a", f"t{at}"][: at % 3]}
        for at in range(count)
    ]


def bookings(count: int) -> list[dict[str, Any]]:
    return [
        {"reference": str(70_000 + at), "arrives": f"2026-03-{at % 28 + 1:02}", "made": "2026-01-15T09:30:00Z"}
        for at in range(count)
    ]


FORECAST = {"city": "Oslo", "days": 3}
ADDRESS = {"street": "1 High Street", "city": "Leeds", "postcode": "LS1 4AP"}
SHAPES = [{"radius": 1.5}, {"width": 2, "height": 3.5}, {"width": 2.0, "height": 1, "label": "lid"}]
STEPS = [{"kind": "click", "x": 10, "y": 20}, {"key": "Enter", "kind": "press"}]
PAYMENT = {"id": "0f8fad5b-d9cb-469f-a165-70867728950e", "amount": 19.99, "receipt": "https://example.com/r/1"}

MODELS: dict[str, tuple[type[BaseModel], dict[str, Any]]] = {
    "two fields": (Forecast, FORECAST),
    "50 rows": (Table, {"rows": rows(50)}),
    "2,000 rows": (Table, {"rows": rows(2000)}),
    "nested": (Order, {"customer": {"name": "Ada", "address": ADDRESS}, "ship_to": ADDRESS, "notes": {"gift": True}}),
    "defaults": (Search, {"query": "red shoes", "limit": 5}),
    "plain union, 1": (Drawing, {"shapes": SHAPES[2:]}),
    "plain union, 60": (Drawing, {"shapes": SHAPES * 20}),
    "tagged union, 2": (Script, {"steps": STEPS}),
    "tagged union, 60": (Script, {"steps": STEPS * 30}),
    "dates and digits, 1": (Booking, bookings(1)[0]),
    "dates and digits, 50": (Bookings, {"bookings": bookings(50)}),
    "enums": (Ticket, {"title": "The printer is on fire", "priority": "high", "state": "open"}),
    "after validators": (Period, {"name": " spring ", "start": 3, "end": 5}),
    "before validator": (Mail, {"to": ["ann@example.com", "bo@example.com"], "subject": "Lunch"}),
    "aliases": (Profile, {"userId": 7, "displayName": "Ada"}),
    "decimal, UUID, URL": (Payment, PAYMENT),
    "Japanese, short": (Note, {"title": "天気予報", "body": "明日の東京は晴れ、ときどき曇りでしょう。"}),
    "Japanese, 12 KB": (Note, {"title": "天気予報", "body": "明日の東京は晴れ、ときどき曇りでしょう。" * 200}),
    "code, 12 KB": (Note, {"title": "main.py", "body": 'def main():\n    print("hello", 1.0)\n\n' * 300}),
}


def as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def real_data(name: str) -> Path | None:
    """A file of the public data, if that is at hand."""
    return Path(os.environ["CALLPACT_DATA"], name) if "CALLPACT_DATA" in os.environ else None


def real_calls(step: int) -> list[tuple[dict[str, Any], Any]]:
    """The schema and a valid call of every `step`th real tool."""
    file = real_data("real/calls/calls.jsonl")
    lines = [json.loads(line) for line in file.read_bytes().splitlines()[::step]] if file else []
    return [(it["schema"], valid[0]) for it in lines if (valid := [t["data"] for t in it["tests"] if t["valid"]])]
