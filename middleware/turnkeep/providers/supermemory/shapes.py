"""The parts of Supermemory's answers that we read."""

from typing import Literal

from pydantic import AliasPath, BaseModel, Field

from turnkeep.providers.labels import Labels, Moment


class Document(BaseModel):
    id: str
    title: str | None = None
    url: str | None = None
    content: str | None = None
    metadata: Labels = {}
    status: str = Field(validation_alias=AliasPath("system", "status"))
    dreaming: str = Field("done", validation_alias=AliasPath("system", "dreamingStatus"))
    created_at: Moment = Field(validation_alias=AliasPath("system", "createdAt"))


class Source(BaseModel):
    id: str
    metadata: Labels = {}


class Memory(BaseModel):
    """An extracted `memory`. In a search it may be a `chunk` of a document instead."""

    id: str
    memory: str | None = None
    chunk: str | None = None
    metadata: Labels = {}
    similarity: float | None = None
    is_static: bool = Field(False, validation_alias="isStatic")
    is_latest: bool = Field(True, validation_alias="isLatest")
    updated_at: Moment | None = Field(None, validation_alias=AliasPath("system", "updatedAt"))
    document: Source | None = Field(None, validation_alias=AliasPath("included", "document"))


class Found(BaseModel):
    results: list[Memory]


class Profile(BaseModel):
    static: list[Memory] = Field(validation_alias=AliasPath("profile", "static"))
    dynamic: list[Memory] = Field(validation_alias=AliasPath("profile", "dynamic"))


class Added(BaseModel):
    id: str
    status: str


class AddedBatch(BaseModel):
    results: list[Added]


class Deleted(BaseModel):
    count: int


class Erased(BaseModel):
    status: Literal["deleted"]


class Page(BaseModel):
    pages: float = Field(validation_alias=AliasPath("pagination", "totalPages"))


class Documents(Page):
    documents: list[Document]


class Memories(Page):
    memories: list[Memory]


class Namespace(BaseModel):
    namespace: str


class Namespaces(Page):
    namespaces: list[Namespace]
