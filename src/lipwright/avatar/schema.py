"""The parts of the avatar file, field by field. To change one, add a migration."""

from lipwright.corpus.speaker import Speaker
from lipwright.dbn.mixtures import Mixtures
from lipwright.dbn.streams import Stream
from lipwright.face.normalisation import Normaliser
from lipwright.media.frame import VideoFormat
from lipwright.media.memory_video import MemoryVideo
from lipwright.methods.default import DefaultModel
from lipwright.methods.paper import PaperModel
from lipwright.motion.adaptation import SpeakerAdaptation
from lipwright.motion.mouth_model import MouthModel
from lipwright.motion.own_voice import KernelRegression, OwnVoice
from lipwright.motion.prior_file import prior_from_arrays, prior_to_arrays
from lipwright.motion.targets import MouthTargets
from lipwright.runtime.schema import ARRAY, INTEGER, NUMBER, TEXT, ListOf, NamedArrays, Nullable, Record, Tagged
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.base_faces import BaseFaces
from lipwright.synthesis.base_video import IdleLoop
from lipwright.words.inventory import Inventory
from lipwright.words.model import WordModel

_STREAM = Record(
    Stream,
    centre=ARRAY,
    projection=ARRAY,
    reconstruction=ARRAY,
    effects=ARRAY,
    units=ARRAY,
    mixtures=Record(Mixtures, weights=ARRAY, means=ARRAY, variances=ARRAY),
)
_WORD_MODEL = Record(
    WordModel,
    kind=TEXT,
    asynchrony=INTEGER,
    rate_hz=INTEGER,
    inventory=Record(Inventory, phones=ListOf(TEXT), table=ARRAY, values=ListOf(TEXT)),
    words=ListOf(TEXT),
    pronunciations=ListOf(TEXT),
    advance=ARRAY,
    audio=_STREAM,
    visual=_STREAM,
)
_MOUTH_MODEL = Record(
    MouthModel,
    adaptation=Record(SpeakerAdaptation, weights=ARRAY),
    own_voice=Record(
        OwnVoice,
        voices=ARRAY,
        regression=Record(KernelRegression, inducing_points=ARRAY, bandwidth=NUMBER, weights=ARRAY),
        centre=ARRAY,
        gain=ARRAY,
        opening_curve=ARRAY,
    ),
    lead_s=NUMBER,
    rest=ARRAY,
)
_PRIOR = NamedArrays(prior_to_arrays, prior_from_arrays)
MODEL = Tagged(
    "method",
    {
        "default": Record(DefaultModel, prior=_PRIOR, mouth=_MOUTH_MODEL, words=Nullable(_WORD_MODEL)),
        "paper": Record(PaperModel, words=_WORD_MODEL),
    },
)
SPEAKER = Record(Speaker, descriptors=ARRAY, median_face=ARRAY, normaliser=Record(Normaliser, weights=ARRAY))
BANK = Record(
    Bank,
    jpegs=ARRAY,
    ends=ARRAY,
    cameras=ARRAY,
    shapes=ARRAY,
    rim_colours=ARRAY,
    targets=Record(MouthTargets, measures=ARRAY, interior=ARRAY, appearance=ARRAY),
    conditions=ARRAY,
    quality_costs=ARRAY,
    successors=ARRAY,
    features=ARRAY,
    skin_lumas=ARRAY,
    states=ARRAY,
    articulators=ARRAY,
    modes=ARRAY,
)
VIDEO_FORMAT = Record(
    VideoFormat,
    width=INTEGER,
    height=INTEGER,
    rate_numerator=INTEGER,
    rate_denominator=INTEGER,
    matrix=INTEGER,
    primaries=INTEGER,
    transfer=INTEGER,
)
BASE_FACES = Record(
    BaseFaces, opacities=ARRAY, shapes=ARRAY, cameras=ARRAY, baselines=ARRAY, conditions=ARRAY, occlusions=ARRAY
)
IDLE_LOOP = Record(IdleLoop, video=Record(MemoryVideo, format=VIDEO_FORMAT, data=ARRAY, ends=ARRAY), faces=BASE_FACES)
