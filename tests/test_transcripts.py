"""Transcript formats, written text and the lexicon."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lipwright.runtime.errors import LipwrightError
from lipwright.speech.lexicon import Lexicon
from lipwright.speech.transcripts import find_transcript, read_transcript, words_of

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)


def clock(ms, mark):
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"


def textgrid(entries, names=("phones", "words")):
    end = entries[-1][1] / 1000
    text = f'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = {end}\ntiers? <exists>\n'
    text += f"size = {len(names)}\nitem []:\n"
    for number, name in enumerate(names, 1):
        text += f'item [{number}]:\nclass = "IntervalTier"\nname = "{name}"\nxmin = 0\nxmax = {end}\n'
        text += f"intervals: size = {len(entries)}\n"
        for n, (a, b, word) in enumerate(entries, 1):
            label = "AH" if name == "phones" else word
            text += f'intervals [{n}]:\nxmin = {a / 1000}\nxmax = {b / 1000}\ntext = "{label}"\n'
    return text


WRITERS = {
    "a.align": lambda entries: "0 0 sil\n" + "".join(f"{a * 25} {b * 25} {w}\n" for a, b, w in entries),
    "htk.lab": lambda entries: "".join(f"{a * 10_000} {b * 10_000} {w}\n" for a, b, w in entries),
    "seconds.LAB": lambda entries: "".join(f"{a / 1000}\t{b / 1000}\t{w}\n" for a, b, w in entries),
    "a.SRT": lambda entries: "".join(
        f"{n}\n{clock(a, ',')} --> {clock(b, ',')}\nANN: <i>{w}</i>\n(laughs)\n\n"
        for n, (a, b, w) in enumerate(entries, 1)
    ),
    "a.vtt": lambda entries: (
        "WEBVTT\n\n"
        + "".join(
            f"cue one\n{clock(a, '.')} --> {clock(b, '.')} align:start\n<v Ann>{w}&nbsp;\n\nNOTE not said\n\n"
            for a, b, w in entries
        )
    ),
    "a.TextGrid": textgrid,
}
written = st.sampled_from([("Bin", "bin"), ("BLUE,", "blue"), ("don\u2019t", "don't"), ("Café!", "café")])


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(
    st.lists(st.tuples(st.integers(0, 900_000), st.integers(20, 3000), written), min_size=1, max_size=6),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_timed_formats_round_trip(tmp_path_factory, name, words, encoding, newline, stripped):
    entries, now = [], 0
    for gap, length, (text, _) in words:
        entries.append((now + gap, now := now + gap + length, text))
    path, text = tmp_path_factory.getbasetemp() / name, WRITERS[name](entries)
    path.write_text(text.strip() if stripped else text, encoding, newline=newline)
    transcript = read_transcript(path)
    assert transcript.words == [said for _, _, (_, said) in words]
    assert [(round(p.start_s * 1000), round(p.end_s * 1000)) for p in transcript.phrases] == [e[:2] for e in entries]


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(st.integers(0, 400), st.integers(0, 60), st.text(max_size=8))
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, name, at, length, junk):
    path, text = tmp_path_factory.getbasetemp() / name, WRITERS[name]([(100, 400, "bin"), (500, 900, "blue")])
    at %= len(text)
    path.write_text(text[:at] + junk + text[at + length :], "utf-8")
    try:
        assert all(p.words and 0 <= p.start_s <= p.end_s for p in read_transcript(path).phrases)
    except LipwrightError as error:
        assert name in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("“Well—it's twenty-one,” she said. [music]", "well it's twenty one she said"),
        ("4 1 5, 007", "four one five zero zero seven"),
        ("1,204 and 3.14", "one thousand two hundred four and three point one four"),
        ("in 1984, 1905 or 2005", "in nineteen eighty four nineteen oh five or two thousand five"),
        ("the 22nd, the 1990s", "the twenty second the nineteen nineties"),
        ("$1, $2.50, $1.5 million", "one dollar two dollars fifty cents one point five million dollars"),
        ("50% at 9:05 & B2", "fifty percent at nine oh five and b two"),
    ],
)
def test_text_is_read_as_it_is_said(text, said):
    assert words_of(text) == said.split()


@settings(seeded, max_examples=200)
@given(st.text() | st.text("0123456789$,.:'s thnd"))
def test_words_are_their_own_spelling(text):
    words = words_of(text)
    assert words_of(" ".join(words)) == words
    assert not set("0123456789") & set("".join(words))


@pytest.mark.parametrize("name", ["a.txt", "a.lab"])
def test_plain_text_has_no_times(tmp_path, name):
    (tmp_path / name).write_text("4 1 5\nNow.")
    assert read_transcript(tmp_path / name).phrases == ((("four", "one", "five", "now"), 0, float("inf")),)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "...", "no words"),
        ("a.align", "0 10 sil\nbin", "line 2"),
        ("a.align", "900 10 bin", "impossible times"),
        ("a.TextGrid", textgrid([(0, 1, "x")], ["ann", "bob"]), "one interval tier"),
        ("a.doc", "bin", "not a transcript"),
    ],
)
def test_unusable_transcripts_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(LipwrightError, match=message):
        read_transcript(tmp_path / name)


def test_the_transcript_with_the_finest_times_is_found(tmp_path):
    clip = tmp_path / "take [1].v2.mp4"
    (tmp_path / "take [1].txt").touch()
    (tmp_path / "take [1].v2.old.txt").touch()
    assert find_transcript(clip) is None
    for suffix in (".TXT", ".srt", ".TextGrid"):
        clip.with_suffix(suffix).touch()
        assert find_transcript(clip) == clip.with_suffix(suffix)


def test_the_lexicon(tmp_path):
    lexicon = Lexicon()
    assert lexicon.pronunciations("A") == [("AH",), ("EY",)]
    assert ("Z", "EH", "D") in lexicon.pronunciations("z")
    assert lexicon.pronunciations("café") == lexicon.pronunciations("cafe") != []
    assert lexicon.pronunciations("blorpt") == []

    extra = tmp_path / "extra.dict"
    extra.write_text(";;; mine\nBLORPT  B L AO1 R P T\nblorpt(2) b l er p t\na EY\n")
    assert Lexicon(extra).pronunciations("blorpt") == [("B", "L", "AO", "R", "P", "T"), ("B", "L", "ER", "P", "T")]
    assert Lexicon(extra).pronunciations("a") == [("EY",)]
    extra.write_text("a EY\nblorpt\n")
    with pytest.raises(LipwrightError, match="line 2"):
        Lexicon(extra)
