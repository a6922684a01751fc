"""The classes of a trace's vehicles, of which FCD names only the types, and who takes part."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bridge.mobility.participation import Participation
from bridge.mobility.trace.recording import Recording
from bridge.mobility.trace.spool import Records
from bridge.scenarios import xml_files
from bridge.settings.run import RunSettings
from clustering.arrays import Ints
from clustering.errors import InputError

PERSON = "person"
_KNOWN_TYPES = {
    "default_vehtype": "passenger",
    "default_biketype": "bicycle",
    "default_taxitype": "taxi",
    "default_railtype": "rail",
    "default_pedtype": PERSON,
    "default_containertype": PERSON,
    "person": PERSON,
    "car": "passenger",
    "lorry": "truck",
    "bike": "bicycle",
    "cyclist": "bicycle",
    "train": "rail",
}


class Classes:
    def __init__(self, settings: RunSettings) -> None:
        self._every_class = Participation(settings.model_copy(update={"classes": "all", "penetration": 1}))
        self._declared: dict[str, str] = {}
        for name in settings.vehicle_types:
            before = len(self._declared)
            xml_files.parse(Path(name), self._note)
            if len(self._declared) == before:
                raise InputError(f"{name} adds no <vType>. Give the file that defines the trace's types.")

    def _note(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "vType":
            self._declared[attributes.get("id", "")] = attributes.get("vClass", "passenger")

    def of(self, name: str) -> str | None:
        """The class of a type that is declared, built into SUMO, or named like `bus` or `veh_passenger`."""
        name = name.partition("@")[0]  # SUMO's copy of a type for one vehicle is `type@vehicle`.
        if name in self._declared:
            return self._declared[name]
        name = name.lower()
        spellings = (name, name.partition("_")[2])
        named = (spelling for spelling in spellings if self._every_class.admits("", spelling))
        return _KNOWN_TYPES.get(name) or next(named, None)


class Admission:
    """Who takes part. A vehicle of unknown class counts as a motor vehicle."""

    def __init__(self, recording: Recording, settings: RunSettings, class_needed: bool) -> None:
        names, participation = recording.names, Participation(settings)
        self._key = "class" if "class" in names else "type" if "type" in names else None
        self._labels = names[self._key] if self._key else np.array([""], object)
        self._class = np.array(list(map(Classes(settings).of, self._labels)), object)
        self._drawn = np.array(list(map(participation.admits, names["id"])))
        by_class = Participation(settings.model_copy(update={"penetration": 1}))
        self._wanted = np.array([each != PERSON and by_class.admits("", each) for each in self._class])
        decides = class_needed or not {"motor", "all"} & set(settings.class_names)
        self._unclear = np.array([decides and each is None for each in self._class])
        self._path = recording.file.path

    def admitted(self, records: Records) -> NDArray[np.bool_]:
        label = self._label(records)
        if (unclear := self._unclear[label]).any():
            raise InputError(
                f"Vehicle classes are needed, and {self._path} does not tell that of the type "
                f"{self._labels[label[unclear.argmax()]]!r}. Give its vType's file with --vehicle-types, "
                "or add a column `class`."
            )
        admitted: NDArray[np.bool_] = self._wanted[label] & self._drawn[records["id"]]
        return admitted

    def classes(self, records: Records) -> NDArray[np.object_]:
        return self._class[self._label(records)]

    def _label(self, records: Records) -> Ints:
        return records[self._key] if self._key else np.zeros(len(records), np.int64)
