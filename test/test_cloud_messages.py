from array import array
from collections import Counter

import numpy as np
import pytest

from par3d_model import Cloud, CloudError

pytest.importorskip("sensor_msgs.msg")
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from driver_clouds import DATATYPES, DRIVERS, XYZ, from_driver, pack
from par3d_ros.cloud_messages import from_message, to_message

POINTS = np.array([[0.5, -1, 2], [np.nan] * 3, [3, 4, 5], [6, 7, 8]])
COLOURS = np.array([[255, 128, 1], [0, 0, 0], [200, 2, 3], [4, 5, 6]], np.uint8)


def generated(random):
    """A sound message in a random layout, and its points."""
    height, width = int(random.integers(1, 5)), int(random.integers(1, 9))
    kinds = random.choice(["f4", "f8", "i2", "i4"], 3, p=[0.7, 0.2, 0.05, 0.05]).tolist()
    xyz = random.normal(0, 50, (height * width, 3)).astype(np.float32)
    for axis, kind in enumerate(kinds):
        if kind[0] == "i":
            xyz[:, axis] = xyz[:, axis].round()
        else:
            lost = random.random(len(xyz)) < 0.2
            xyz[lost, axis] = random.choice([np.nan, np.inf, -np.inf, 0], lost.sum())
    packed = [[(name, kind)] for name in ("rgb", "rgba") for kind in ("f4", "u4")]
    colour = [[], [(name, "u1") for name in "rgb"], *packed][random.integers(6)]
    rgb = random.integers(0, 256, xyz.shape, np.uint8) if colour else None
    others = ["intensity", "ring", "_", "_", "t"][: random.integers(6)]
    named = [*zip("xyz", kinds, strict=True), *colour]
    named += [(name, str(random.choice(list(DATATYPES)))) for name in others]
    fields, step = [], int(random.integers(3))
    for index in random.permutation(len(named)):
        name, kind = named[index]
        fields.append((name, step, kind))
        step += int(kind[1]) + int(random.choice([0, 0, 1, 4]))
    fields = [fields[index] for index in random.permutation(len(fields))]
    padding = int(random.choice([0, 0, 3, 64]))
    message = pack(fields, step, xyz, rgb, height, padding, random.choice(["<", ">"]))
    return message, xyz, rgb


def field(message, random):
    axis = random.choice(list("xyz"))
    return next(each for each in message.fields if each.name == axis)


def stale_row_step(message, random):
    if message.row_step == message.width * message.point_step:
        message.row_step = int(random.choice([0, 1, len(message.data), 2**32 - 1]))


def wrong_is_dense(message, random):
    message.is_dense = not message.is_dense


def zero_counts(message, random):
    for each in message.fields:
        each.count = 0


def a_broken_spare_field(message, random):
    offset, datatype, count = random.integers(0, [300, 20, 2**32]).tolist()
    message.fields.append(PointField(name="spare", offset=offset, datatype=datatype, count=count))


def truncated(message, random):
    message.data = message.data[
        : random.integers(message.height * message.width * message.point_step)
    ]


def overlong(message, random):
    message.data.extend([0] * int(random.integers(1, 100)))


def huge(message, random):
    message.width, message.height = random.integers(2**25, 2**32, 2).tolist()


def no_axis(message, random):
    field(message, random).name = "w"


def axis_past_the_end(message, random):
    field(message, random).offset = int(random.choice([message.point_step - 1, 2**32 - 1]))


def axis_of_no_type(message, random):
    field(message, random).datatype = int(random.choice([0, 11, 255]))


def axis_of_many_values(message, random):
    field(message, random).count = int(random.choice([2, 2**32 - 1]))


def axes_overlap(message, random):
    axes = [each for each in message.fields if each.name in "xyz"]
    axes[0].offset = axes[1].offset = min(each.offset for each in axes)


def axis_twice(message, random):
    first = field(message, random)
    message.fields.append(PointField(name=first.name, offset=first.offset, datatype=1, count=1))


HARMLESS = [lambda *_: None, stale_row_step, wrong_is_dense, zero_counts, a_broken_spare_field]
FATAL = {
    truncated: "truncated",
    overlong: "too much data",
    huge: "limit",
    no_axis: "x, y and z",
    axis_past_the_end: "does not fit",
    axis_of_no_type: "datatype",
    axis_of_many_values: "count",
    axes_overlap: "overlap",
    axis_twice: "twice",
}


def test_ten_thousand_messages_each_give_the_right_points_or_a_named_error():
    random, outcomes = np.random.default_rng(0), Counter()
    for _ in range(10_000):
        message, xyz, rgb = generated(random)
        choices = HARMLESS if random.random() < 0.6 else list(FATAL)
        change = choices[random.integers(len(choices))]
        change(message, random)
        outcomes[change] += 1
        if change in FATAL:
            with pytest.raises(CloudError, match=FATAL[change]):
                from_message(message)
            continue
        cloud = from_message(message)
        assert np.array_equal(cloud.xyz, xyz, equal_nan=True)
        assert cloud.rgb is None if rgb is None else np.array_equal(cloud.rgb, rgb)
    assert min(outcomes[each] for each in [*HARMLESS, *FATAL]) > 300


@pytest.mark.filterwarnings("error")
def test_a_scrambled_message_gives_a_cloud_or_a_named_error():
    random, decoded = np.random.default_rng(1), 0
    for _ in range(3000):
        message = generated(random)[0]
        message.data = array("B", random.bytes(len(message.data) * (random.random() < 0.9)))
        for _ in range(random.integers(3)):
            owner = [message, *message.fields][random.integers(len(message.fields) + 1)]
            sizes = ["height", "width", "point_step", "row_step"]
            name = random.choice(sizes if owner is message else ["offset", "datatype", "count"])
            setattr(owner, name, int(random.choice([0, 1, 2, 4, 7, 8, 255])))
        try:
            assert len(from_message(message)) == message.height * message.width
            decoded += 1
        except CloudError as error:
            assert str(error).endswith(".")
    assert 500 < decoded < 2500


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_drivers_layout_gives_the_same_cloud(driver):
    cloud = from_message(from_driver(driver, POINTS, COLOURS, height=2))
    assert np.array_equal(cloud.xyz[[0, 2, 3]], POINTS[[0, 2, 3]])
    assert np.array_equal(cloud.xyz[1], [DRIVERS[driver][2]] * 3, equal_nan=True)
    assert np.array_equal(cloud.rgb, COLOURS)


def test_infrared_texture_is_no_colour():
    assert from_message(pack([*XYZ, ("intensity", 16, "f4")], 20, POINTS, None)).rgb is None


def test_a_packed_colour_may_be_declared_as_four_bytes():
    message = from_driver("pcl_rgba", POINTS, COLOURS)
    message.fields[3].datatype, message.fields[3].count = PointField.UINT8, 4
    assert np.array_equal(from_message(message).rgb, COLOURS)


def test_an_outgoing_cloud_is_filled_with_an_array():
    """rclpy checks `bytes` one at a time, which takes minutes for a large cloud."""
    message = to_message(Header(), Cloud(POINTS, COLOURS))
    assert isinstance(message.data, array)
    assert message.data[12:15].tolist() == COLOURS[0, ::-1].tolist()
    assert (message.row_step, message.is_dense) == (64, False)


def test_it_agrees_with_sensor_msgs_py_where_that_is_right():
    """It ignores row_step, and cannot read repeated names or 64-bit integers."""
    read_points = pytest.importorskip("sensor_msgs_py.point_cloud2").read_points
    random, compared = np.random.default_rng(2), 0
    for _ in range(1000):
        message = generated(random)[0]
        message.fields = [each for each in message.fields if each.name != "_" and each.datatype < 9]
        if message.row_step == message.width * message.point_step:
            ours = from_message(message)  # first, as theirs swaps bytes in place
            theirs = read_points(message, list("xyz"), skip_nans=False)
            xyz = np.stack([theirs[axis] for axis in "xyz"], axis=1).astype(np.float32)
            assert np.array_equal(ours.xyz, xyz, equal_nan=True)
            compared += 1
    assert compared > 400
