# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints what the plugin offers, one fact to a line. Given a file of such lines, it instead lists
those that no longer hold, and fails if there are any. Caps and ranges may have grown."""

import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

FLAGS = {
    "readable": GObject.ParamFlags.READABLE,
    "writable": GObject.ParamFlags.WRITABLE,
    "controllable": Gst.PARAM_CONTROLLABLE,
    "mutable-playing": Gst.PARAM_MUTABLE_PLAYING,
}


def show(value):
    if isinstance(value, Gst.Caps):
        return value.to_string()
    return repr(int(value) if isinstance(value, int) else value)


def describe_property(element, spec):
    kind = spec.value_type
    is_inherited = not spec.owner_type.name.startswith("GstGpu")

    if kind.name == "GstValueArray":
        value = [
            show(item) for item in Gst.util_get_object_array(element, spec.name)[1].values or []
        ]
    else:
        value = element.get_property(spec.name)

    # GStreamer's own properties matter only where the element gives them another default.
    if is_inherited:
        if kind == GObject.TYPE_BOOLEAN and value != spec.default_value:
            yield f"default {show(value)}"
        return

    yield f"type {kind.name}"
    yield from (f"is {name}" for name, flag in FLAGS.items() if spec.flags & flag)
    if spec.name == "stats":
        yield from (f"field {value.nth_field_name(i)}" for i in range(value.n_fields()))
    else:
        yield f"default {show(value)}"
    if hasattr(spec, "minimum"):
        yield f"range {spec.minimum} {spec.maximum}"
    if kind.is_a(GObject.TYPE_ENUM):
        for number, choice in type(value).__enum_values__.items():
            yield f"choice {number} {choice.value_nick}"


def describe_element(factory):
    element = factory.create()

    yield f"rank {factory.get_rank()}"
    yield from (f"class {word}" for word in factory.get_metadata("klass").split("/"))
    yield from (f"implements {kind.name}" for kind in element.__gtype__.interfaces)
    for template in factory.get_static_pad_templates():
        pad = f"pad {template.name_template}"
        caps = template.get_caps()

        yield f"{pad} is {template.direction.value_nick} {template.presence.value_nick}"
        yield from (f"{pad} caps {caps.copy_nth(i).to_string()}" for i in range(caps.get_size()))
    for spec in element.list_properties():
        if spec.name not in ("name", "parent") and spec.flags & GObject.ParamFlags.READABLE:
            yield from (f"property {spec.name} {fact}" for fact in describe_property(element, spec))


def describe():
    for feature in Gst.Registry.get().get_feature_list_by_plugin("gpu"):
        yield f"{feature.name} is a {feature.__gtype__.name}"
        if isinstance(feature, Gst.ElementFactory):
            yield from (f"{feature.name} {fact}" for fact in describe_element(feature))


def holds(fact, facts):
    words = fact.split(" ", 4)
    if len(words) < 5 or words[3] not in ("caps", "range"):
        return fact in facts

    start = " ".join(words[:4]) + " "
    now = [other.removeprefix(start) for other in facts if other.startswith(start)]
    if words[3] == "caps":
        return Gst.Caps.from_string(words[4]).is_subset(Gst.Caps.from_string("; ".join(now)))

    low, high = map(float, words[4].split())
    return any(float(r.split()[0]) <= low and high <= float(r.split()[1]) for r in now)


def main():
    Gst.init([])
    facts = set(describe())
    if len(sys.argv) < 2:
        print(*sorted(facts), sep="\n")
        return

    broken = [fact for fact in Path(sys.argv[1]).read_text().splitlines() if not holds(fact, facts)]
    if broken:
        sys.exit("\n  ".join(["These were released, and no longer hold:", *broken]))


main()
