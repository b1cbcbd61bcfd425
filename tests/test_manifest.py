import pytest

from lipwright.corpus.manifest import read_manifest
from lipwright.runtime.errors import LipwrightError

PLAIN = 'video,sound,words,split\nclips/a.mp4,a.wav,"One, two",train\nclips/b.mp4,,,test\n'


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("clips/a.mp4", "clips/b.mp4", "a.wav"):
        (tmp_path / name).touch()
    (tmp_path / "clips/b.txt").write_text("three")
    (tmp_path / "other.lab").write_text("four")

    def write(text):
        (tmp_path / "corpus.csv").write_bytes(text.encode())
        return tmp_path / "corpus.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "My corpus\n\nSplit; Video ;Audio;Text;notes\nTrain;clips\\a.mp4;a.wav;1 2;x\n;;;;\nTEST.;clips/b.mp4\n",
        "video\tsound\twords\tsplit\nclips/a.mp4\ta.wav\tone two\ttrain\nclips/b.mp4\t\t\ttest",
    ],
)
def test_a_table_is_read_however_it_was_saved(manifest, tmp_path, text):
    [first], [second] = read_manifest(manifest(text), "train"), read_manifest(manifest(text), "test")
    assert first[:2] == (tmp_path / "clips/a.mp4", tmp_path / "a.wav")
    assert second[:2] == (tmp_path / "clips/b.mp4", None)
    assert (first.transcript.words, second.transcript.words) == (["one", "two"], ["three"])
    assert read_manifest(manifest(text)) == [first, second]


def test_accents_match_however_they_are_stored(manifest, tmp_path):
    (tmp_path / "\u00e9.mp4").touch()
    assert read_manifest(manifest("video\ne\u0301.mp4"))[0].video.samefile(tmp_path / "\u00e9.mp4")


def test_a_named_transcript_is_used_unless_none_is_wanted(manifest):
    assert read_manifest(manifest("video,transcript\nclips/b.mp4,other.lab"))[0].transcript.words == ["four"]
    assert read_manifest(manifest("video,transcript\nclips/b.mp4,absent.lab"), transcripts=False)[0].transcript is None


@pytest.mark.parametrize(
    ("text", "split", "message"),
    [
        ("clip,words\nclips/a.mp4,one", None, "expected a header with a video column"),
        ("video,words\n", None, "lists no clips"),
        (PLAIN, "dev", "no split 'dev'; it has test, train"),
        (PLAIN.replace("test", ""), "train", "line 3: has no split"),
        (PLAIN.replace('"', ""), None, "line 2: has more cells than the header"),
        (PLAIN.replace('two"', "two"), None, "not a valid table"),
        (PLAIN.replace("a.wav", "z.wav"), None, "line 2: there is no file 'z.wav'"),
        (PLAIN.replace("words", "audio"), None, "two sound columns"),
    ],
)
def test_a_doubtful_table_is_refused(manifest, text, split, message):
    with pytest.raises(LipwrightError, match=message):
        read_manifest(manifest(text), split)
