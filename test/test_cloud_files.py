import numpy as np
import pytest

from par3d_model import Cloud, CloudError, read_cloud

FORMATS = [
    ("a.pcd", {}),
    ("a.pcd", {"write_ascii": True}),
    ("a.pcd", {"compressed": True}),
    ("a.ply", {}),
    ("a.ply", {"write_ascii": True}),
    ("a.pts", {}),
    ("a.xyzrgb", {}),
    ("a.xyzn", {}),
    ("a.xyz", {}),
]
ROWS = [[0.5, -1.25, 2], [3, 4.5, 0.125]]


def write_with_open3d(path, options):
    open3d = pytest.importorskip("open3d")
    rng = np.random.default_rng(0)
    xyz, rgb = rng.normal(size=(200, 3)), rng.integers(256, size=(200, 3))
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz))
    cloud.colors = open3d.utility.Vector3dVector(rgb / 255)
    cloud.normals = cloud.points
    assert open3d.io.write_point_cloud(str(path), cloud, **options)
    return xyz, rgb


@pytest.mark.parametrize(("name", "options"), FORMATS)
def test_reads_what_open3d_writes(tmp_path, name, options):
    xyz, rgb = write_with_open3d(tmp_path / name, options)
    cloud = read_cloud(tmp_path / name)
    assert np.allclose(cloud.xyz, xyz, atol=1e-5)
    assert cloud.rgb is None if name in ("a.xyz", "a.xyzn") else np.array_equal(cloud.rgb, rgb)


@pytest.mark.parametrize(("name", "options"), FORMATS[:6])
@pytest.mark.parametrize("share", [0.0, 0.003, 0.5, 0.97])
def test_refuses_a_truncated_file(tmp_path, name, options, share):
    path = tmp_path / name
    write_with_open3d(path, options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(CloudError, match=name):
        read_cloud(path)


def test_keeps_the_lost_points_of_a_real_capture(test_data):
    open3d = pytest.importorskip("open3d")
    path = test_data / "real" / "pcl_table_mug.pcd"
    expected, cloud = open3d.io.read_point_cloud(str(path)), read_cloud(path)
    assert np.isnan(cloud.xyz).any()
    assert np.array_equal(cloud.xyz, np.asarray(expected.points), equal_nan=True)
    assert np.allclose(cloud.rgb / 255, np.asarray(expected.colors))


@pytest.mark.parametrize(
    "text",
    [
        "0.5 -1.25 2\n3 4.5 0.125\n",
        "\ufeff0.5\t-1.25\t2\r\n\r\n3\t4.5\t0.125",
        "My scan\nX,Y,Z\n0.5,-1.25,2\n,,\n3, 4.5, 0.125\n",
        '"0,5";"-1,25";2\r3;4,5;0,125\r',
        "0,5 -1,25 2\n3 4,5 0,125\n",
        "//X Y Z\n# comment\n5e-1 -1.25 +2 7\n3 4.5 .125 7\n",
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "A.XYZ").write_bytes(text.encode())
    assert read_cloud(tmp_path / "A.XYZ").xyz.tolist() == ROWS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xyz", "z y x\n1 2 3\n", "x, y and z first"),
        ("a.xyz", "1 2 3\n4 5\n", "truncated"),
        ("a.xyz", "1 2\n", "are needed"),
        ("a.obj", "", "Convert it"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex 9999999999\nend_header\n", "limit"),
        ("a.pcd", "FIELDS a\nSIZE 4\nTYPE F\nWIDTH 1\nHEIGHT 1\nDATA ascii\n1\n", "x, y and z"),
    ],
)
def test_names_the_fault(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(CloudError, match=message):
        read_cloud(tmp_path / name)


def test_reads_pcl_padding_and_integer_colours(tmp_path):
    header = "FIELDS x y z _ rgb _\nSIZE 4 4 4 1 4 1\nTYPE F F F U F U\nCOUNT 1 1 1 2 1 1\n"
    rows = "0.5 -1.25 2 0 0 4294902018 0\nnan nan nan 0 0 255 0\n"
    (tmp_path / "a.pcd").write_text(f"{header}WIDTH 2\nHEIGHT 1\nDATA ascii\n{rows}")
    cloud = read_cloud(tmp_path / "a.pcd")
    assert cloud.rgb.tolist() == [[255, 1, 2], [0, 0, 255]]
    assert np.isnan(cloud.xyz[1]).all()


def test_reads_the_vertices_of_a_big_endian_mesh(tmp_path):
    vertex = "".join(f"property float64 {axis}\n" for axis in "xyz")
    face = "element face 1\nproperty list uchar int vertex_indices\n"
    header = f"ply\nformat binary_big_endian 1.0\nelement vertex 2\n{vertex}{face}end_header\n"
    (tmp_path / "a.ply").write_bytes(header.encode() + np.array(ROWS, ">f8").tobytes() + bytes(13))
    assert read_cloud(tmp_path / "a.ply").xyz.tolist() == ROWS


@pytest.mark.parametrize(
    ("xyz", "rgb"),
    [
        (np.ones((3, 2)), None),
        (np.ones((2, 3)), np.ones((1, 3), int)),
        (np.ones((2, 3)), np.ones((2, 3))),
    ],
)
def test_refuses_arrays_of_the_wrong_kind(xyz, rgb):
    with pytest.raises(CloudError):
        Cloud(xyz, rgb)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_ply_file_may_have_any_line_ending(tmp_path, end):
    header = ["ply", "format ascii 1.0", "element vertex 2"]
    header += [f"property float {axis}" for axis in "xyz"]
    lines = [*header, "end_header", "0.5 -1.25 2", "3 4.5 0.125"]
    (tmp_path / "a.ply").write_bytes(end.join(lines).encode())
    assert read_cloud(tmp_path / "a.ply").xyz.tolist() == ROWS
