"""One request to a SPARQL endpoint, repeated until it is answered."""

import json
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.parse import urlsplit

from SPARQLWrapper import JSON, POST, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import EndPointInternalError, SPARQLWrapperException, URITooLong

from ratecast import __version__
from ratecast.config.graph import Graph
from ratecast.errors import InputError, RatecastError
from ratecast.progress import log

AGENT = f"ratecast/{__version__} (links a catalogue to a knowledge graph, for a recommender) SPARQLWrapper"
FIRST_WAIT, LONGEST_WAIT, LONGEST_ASKED_WAIT = 0.5, 60, 900  # seconds
MAX_ANSWER_BYTES = 256 << 20


class Failure(Exception):
    """Asking again may work."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class TooHeavy(Failure):
    """Asking for less may work."""


class Unreachable(Failure):
    """Nothing listens there."""


@dataclass(frozen=True)
class Answer:
    rows: list[list[str]]
    is_cut: bool  # by the server's row limit


class Client:
    def __init__(self, url: str, settings: Graph) -> None:
        try:
            parts = urlsplit(url)
            is_address = parts.hostname and parts.port != 0 and url.isascii() and not any(map(str.isspace, url))
        except ValueError:
            is_address = False
        if not is_address:
            raise InputError("--graph is not a valid URL. An endpoint looks like https://dbpedia.org/sparql.")
        if "@" in parts.netloc:
            raise InputError("The endpoint's URL holds a user name, and ratecast does not log in. Remove it.")
        self.name = url.partition("?")[0]  # the rest may hold a key
        self.url, self.settings = url, settings
        self.requests = 0
        self.has_answered = False

    def ask(self, query: str, columns: tuple[str, ...], can_shrink: bool = False) -> Answer:
        """With `can_shrink`, TooHeavy is left to the caller."""
        failures = 0
        while True:
            try:
                return self._request(query, columns)
            except Failure as failure:
                if can_shrink and isinstance(failure, TooHeavy):
                    raise
                self._wait(failure, failures)
                failures += 1

    def _wait(self, failure: Failure, failures: int) -> None:
        is_wrong_address = isinstance(failure, Unreachable) and not self.has_answered and failures >= 2
        if failures >= self.settings.retries or is_wrong_address or failure.wait > LONGEST_ASKED_WAIT:
            asked = f", and it asks for a pause of {failure.wait:,.0f} s" * bool(failure.wait)
            raise RatecastError(
                f"Gave up on {self.name} at attempt {failures + 1}: {failure}{asked}. "
                "Its answers so far are cached, so the same command carries on from here."
            ) from None
        wait = max(failure.wait, min(FIRST_WAIT * 2**failures, LONGEST_WAIT))
        log.info(f"{self.name}: {failure}; asking again in {wait:.1f} s")
        time.sleep(wait)

    def _request(self, query: str, columns: tuple[str, ...]) -> Answer:
        request = SPARQLWrapper(self.url, returnFormat=JSON, agent=AGENT)
        request.setMethod(POST)
        request.setOnlyConneg(True)
        request.setTimeout(self.settings.timeout)
        request.setQuery(query)
        self.requests += 1
        deadline = time.monotonic() + self.settings.timeout
        try:
            with request.query().response as response:
                body = _read(response, deadline)
        except (EndPointInternalError, URITooLong) as error:  # a query that runs too long is a 500
            raise TooHeavy(_gist(error)) from None
        except SPARQLWrapperException as error:
            raise InputError(f"{self.name} refused the query. {_gist(error)}") from None
        except HTTPError as error:
            raise self._from_status(error) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                raise TooHeavy(f"no answer within {self.settings.timeout} s") from None
            kind = Unreachable if isinstance(cause, ConnectionRefusedError | socket.gaierror) else Failure
            raise kind(f"the connection failed ({cause})") from None
        return self._answer(response, body, columns)

    def _answer(self, response: HTTPResponse, body: bytes, columns: tuple[str, ...]) -> Answer:
        headers = response.headers
        is_cut = "X-SPARQL-MaxRows" in headers
        if "X-SPARQL-Anytime" in headers or "X-SQL-State" in headers or (response.status == 206 and not is_cut):
            raise TooHeavy("it ran out of time, and gave a partial answer")
        if response.url != self.url:  # a redirected POST loses its query
            raise self._moved(response.url)
        try:
            rows = [[row[column]["value"] for column in columns] for row in json.loads(body)["results"]["bindings"]]
        except ValueError, KeyError, TypeError, RecursionError:
            if "json" in headers.get_content_type():
                raise TooHeavy("its answer broke off, or is not SPARQL results") from None
            if self.has_answered:
                raise Failure("it sent a page in place of results") from None
            raise InputError(
                f"{self.name} answered with {headers.get_content_type()}, not SPARQL results. Give the endpoint's "
                "URL, which often ends in /sparql; or, if this is an RDF file, download it and give its path."
            ) from None
        self.has_answered = True
        return Answer(rows, is_cut)

    def _from_status(self, error: HTTPError) -> Exception:
        with error:
            status = f"HTTP {error.code} {error.reason}"
            if error.code in (413, 504):
                return TooHeavy(status)
            if error.code in (408, 429) or (error.code > 501 and error.code != 505):
                return Failure(status, _seconds(error.headers.get("Retry-After", "")))
            if "Location" in error.headers:
                return self._moved(error.headers["Location"])
            return InputError(f"{self.name} answered {status}. Check that it is a SPARQL endpoint that is open to you.")

    def _moved(self, url: str) -> InputError:
        return InputError(f"{self.name} redirects to {url.partition('?')[0]}. If that is the endpoint, give its URL.")


def _read(response: HTTPResponse, deadline: float) -> bytes:
    """A socket's time-out starts afresh with each byte, so it alone would let an answer trickle for ever."""
    body = bytearray()
    while block := response.read1(1 << 20):
        body += block
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > MAX_ANSWER_BYTES:
            raise TooHeavy(f"its answer is over {MAX_ANSWER_BYTES >> 20} MiB")
    if response.length:
        raise ConnectionError("it closed before the answer's end")
    return bytes(body)


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
