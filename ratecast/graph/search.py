"""The names in a graph that could be the catalogue's titles.

Files and small endpoints are listed whole, so any spelling is found. A large endpoint is asked for likely spellings,
and its own redirects and disambiguation pages cover the rest.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config.graph import Graph
from ratecast.graph import queries
from ratecast.graph.profiles import DISAMBIGUATES, REDIRECT, Profile, label_properties
from ratecast.graph.queries import Source
from ratecast.graph.terms import dbpedia_iri, name_of
from ratecast.graph.titles import loose_key, split_qualifier, title_parts
from ratecast.graph.works import Work

MAX_HOPS = 4
SMALL_WORDS = re.compile(r"(?<=[^:] )(?:A|An|The|And|Or|But|Of|In|On|At|To|For|From|By|With|As|Into)(?= )")

Name = tuple[str, str, str]  # a title, its qualifier and the page that bears it


@dataclass
class Names:
    """Under their loose keys."""

    whole: dict[str, list[Name]]
    parts: dict[str, list[Name]]  # by the part before or after a colon
    redirects: dict[str, str]

    @classmethod
    def of(cls, named: Iterable[tuple[str, str]], redirects: dict[str, str]) -> Names:
        """From pages and their names."""
        names = cls({}, {}, redirects)
        for page, text in named:
            title, qualifier = split_qualifier(text)
            name = (title, qualifier, page)
            names.whole.setdefault(loose_key(title), []).append(name)
            for part in title_parts(title):
                names.parts.setdefault(loose_key(part), []).append(name)
        return names


def follow(page: str, redirects: dict[str, str]) -> str:
    """Where a page's redirects end. A loop ends anywhere."""
    for _ in range(MAX_HOPS):
        if page not in redirects:
            break
        page = redirects[page]
    return page


def pairs(statements: pa.Table, properties: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The page and the value of each statement with one of these properties."""
    own = statements.filter(pc.is_in(statements["property"], pa.array(properties, pa.string())))
    return zip(own["page"].to_pylist(), own["value"].to_pylist(), strict=True)


class Search:
    def __init__(self, source: Source, settings: Graph) -> None:
        self.source, self.languages, self.labels = source, settings.languages, label_properties(settings)
        self.lists = source.is_small() if settings.search == "auto" else settings.search == "list"
        self._listed: Names | None = None

    def names(self, works: Sequence[Work], profile: Profile) -> Names:
        if not self.lists:
            return self._look_up(works, profile)
        self._listed = self._listed or self._list()
        return self._listed

    def pointers(self, pages: Iterable[str]) -> tuple[dict[str, str], list[str]]:
        """The redirects that start at these pages, and the pages that their disambiguations offer."""
        redirects: dict[str, str] = {}
        offered: list[str] = []
        asked, fresh = set(pages), sorted(pages)
        for _ in range(MAX_HOPS):
            found = self.source.rows(queries.statements([REDIRECT, DISAMBIGUATES], self.languages), fresh)
            redirects |= sorted(pairs(found, [REDIRECT]))
            # Most of what a disambiguation page offers has another title altogether.
            offered += [
                page
                for start, page in pairs(found, [DISAMBIGUATES])
                if loose_key(split_qualifier(name_of(start))[0]) in loose_key(name_of(page))
            ]
            fresh = sorted({*redirects.values(), *offered} - asked)
            asked.update(fresh)
        return redirects, offered

    def _list(self) -> Names:
        found = self.source.rows(queries.all_statements([*self.labels, REDIRECT], self.languages))
        labelled = found["page"].filter(pc.not_equal(found["property"], REDIRECT))
        pages = self.source.rows(queries.PAGES)["page"]
        # Where there is a label, the IRI may be only a number. A Wikipedia title in it is a name all the same.
        named = pc.or_(pc.invert(pc.is_in(pages, labelled)), pc.match_substring(pages, "dbpedia.org/resource/"))
        by_iri = [(page, name_of(page)) for page in pages.filter(named).to_pylist()]
        return Names.of(dict.fromkeys([*pairs(found, self.labels), *by_iri]), dict(sorted(pairs(found, [REDIRECT]))))

    def _look_up(self, works: Sequence[Work], profile: Profile) -> Names:
        spellings = dict.fromkeys(spelling for work in works for spelling in _spellings(work, profile))
        found = self.source.rows(queries.pages_labelled(self.labels, self.languages), list(spellings))
        named = set(zip(found["page"].to_pylist(), found["label"].to_pylist(), strict=True))
        if not named:  # DBpedia's dumps keep the labels in a file of their own, which a server may lack
            found = self.source.rows(queries.KNOWN_PAGES, list(dict.fromkeys(map(dbpedia_iri, spellings))))
            named = {(page, name_of(page)) for page in found["page"].to_pylist()}
        redirects, offered = self.pointers({page for page, _ in named})
        return Names.of(named | {(page, name_of(page)) for page in offered}, redirects)


def _spellings(work: Work, profile: Profile) -> Iterator[str]:
    """The labels that Wikipedia's naming rules could give the work."""
    qualifiers = ["disambiguation", *profile.qualifiers[:2]]
    for kind in profile.qualifiers[:1]:
        if work.year:
            qualifiers += [f"{work.year + shift} {kind}" for shift in (0, -1, 1)]
        if work.authors:
            qualifiers += [f"{surname} {kind}" for surname in re.split("[,;|]", work.authors)[0].split()[-1:]]
    for title in work.titles:
        for text in (title, *title_parts(title)):
            cased = text.title() if text.isupper() or text.islower() else text
            for form in dict.fromkeys([text, SMALL_WORDS.sub(lambda found: found[0].lower(), cased)]):
                yield form
                yield from (f"{form} ({qualifier})" for qualifier in qualifiers)
