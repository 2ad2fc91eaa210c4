"""Structures, layouts, sharing and NUMA, on recordings of tests/programs/data and bench/clinic. Nothing here is timed."""

import gzip
import json
from pathlib import Path

from harness import FIXTURES, RECORDINGS, Case

MIB = 1 << 20


def named(use):
    return use["name"], use["type"], use["fields"]


def offsets(fields):
    return {each["name"]: each["offset"] for each in fields}


class DataCase(Case):
    def result(self, name):
        return self.recorded(name).result

    def text(self, name):
        return self.whystall("report", RECORDINGS / f"{name}.whystall").stdout

    def edited(self, name, edit):
        recording = json.loads(gzip.decompress((RECORDINGS / f"{name}.whystall").read_bytes()))
        edit(recording["profile"])
        (self.folder / "edited.whystall").write_text(json.dumps(recording))
        return self.folder / "edited.whystall"


class Structures(DataCase):
    def test_of_three_loads_on_a_line_only_the_one_that_misses(self):
        result = self.result("data-shapes-three")
        self.assertEqual([named(row) for row in result["data"] if row["percent"] > 2], [("b", "edge", ["weight"])])
        data = result["diagnoses"][0]["data"]
        self.assertEqual((named(data), data["level"], data["record_bytes"]), (("b", "edge", ["weight"]), "dram", 64))
        self.assertAlmostEqual(data["used_percent"], 12.5, delta=0.5)
        self.assertRegex(self.text("data-shapes-three"), r"\d+% +\d+ MiB  DRAM +1[23]%  b \(edge\): weight, at shapes.c:")

    def test_a_rare_wide_store_makes_no_neighbour_hot(self):
        row = self.result("data-shapes-cleared")["data"][0]
        self.assertEqual(named(row), ("edges", "edge", ["from"]))

    def test_each_ring_has_its_own_footprint_and_level(self):
        result = self.result("data-shapes-rings")
        chases = [each for each in result["diagnoses"] if each["mechanism"] == "pointer-chase"]
        for row, chase, (name, size, level) in zip(result["data"][:2], chases, [("large", 150 * MIB, "dram"), ("small", 320 << 10, "l2")],
                                                   strict=True):
            self.assertEqual((row["name"], row["level"], chase["data"]["name"]), (name, level, name))
            for found in row["bytes"], chase["evidence"]["footprint_bytes"]:
                self.assertAlmostEqual(found, size, delta=size / 10)

    def test_no_footprint_exceeds_the_resident_memory(self):
        result = self.json("report", self.edited("data-shapes-rings", lambda profile: profile["paging"].update(resident_bytes=MIB)))
        sizes = [row["bytes"] for row in result["data"]] + [each["evidence"].get("footprint_bytes") for each in result["diagnoses"]]
        sizes += [spot["observed"]["footprint_bytes"] for spot in result["hotspots"]]
        self.assertEqual(max(filter(None, sizes)), MIB)

    def test_without_dwarf_the_mapping_and_the_record(self):
        row = self.result("data-stripped-moving")["data"][0]
        self.assertEqual((named(row), row["mapping"], row["record_bytes"], row["layout"]), ((None, None, []), "[anonymous]", 320, []))
        self.assertIn("unnamed, in [anonymous], every 320 bytes", self.text("data-stripped-moving"))

    def test_a_split_an_order_and_closed_holes(self):
        for name, change, size, places in [("data-shapes-moving", "split", 8, {"mass": 0}),
                                           ("clinic-hot-fields", "reorder", 256, {"cents": 0, "discount": 8, "postage": 16}),
                                           ("clinic-padded-records", "reorder", 40, {"heat": 0, "snow": 24, "has_snow": 35})]:
            with self.subTest(name):
                result = self.result(name)
                row, first = result["data"][0], result["diagnoses"][0]
                self.assertEqual((first["mechanism"], row["proposal"]["change"], row["proposal"]["bytes"]), ("sparse-fields", change, size))
                self.assertLessEqual(places.items(), offsets(row["proposal"]["fields"]).items())
                self.assertEqual((row["proposal"], row["gain"]), (first["layout"], first["gain"]))

    def test_a_record_is_drawn_with_its_holes(self):
        self.assertIn(" 0  " + "#.......########" * 4 + "\n", self.text("clinic-padded-records"))
        self.assertIn(" 0  " + "-" * 48 + "#" * 8 + "-" * 8 + "\n", self.text("data-shapes-moving"))

    def test_a_small_stream_beside_many_misses_is_no_limit_of_bandwidth(self):
        self.assertNotIn("bandwidth", [each["mechanism"] for each in self.result("clinic-hot-fields")["diagnoses"]])

    def test_names_stay_text(self):
        def poison(profile):
            profile["data"] = json.loads(json.dumps(profile["data"]).replace("mass", "\\u001b[2J{type}").replace("body", "\\u0007{}"))
        text = self.whystall("report", "-v", self.edited("data-shapes-moving", poison)).stdout
        self.assertRegex(text, r"Move .*2J\{type\} out of .*\{\},")
        self.assertNotRegex(text, "[\x1b\x07]")

    def test_a_saved_result_opens_whole(self):
        saved = FIXTURES / "results/schema-1-data.json"
        before, after = json.loads(saved.read_text()), self.json("report", saved)
        self.assertTrue(before["data"][0]["proposal"] and before["diagnoses"][0]["sides"])
        self.assertEqual((after["data"], after["diagnoses"]), (before["data"], before["diagnoses"]))


class Sharing(DataCase):
    def writers(self, diagnosis):
        return {(*side["fields"], side["offset"]): tuple(side["threads"]) for side in diagnosis["sides"] if side["action"] == "writes"}

    def test_false_sharing_names_both_sides(self):
        for name, expected in [("clinic-thread-sums", {(0,), (8,)}), ("clinic-message-ring", {("head_", 0), ("tail_", 4)}),
                               ("data-threads-processes", {("accepted", 0), ("served", 8)})]:
            with self.subTest(name):
                first = self.result(name)["diagnoses"][0]
                writers = self.writers(first)
                self.assertEqual((first["mechanism"], set(writers), len(set(writers.values()))), ("false-sharing", expected, 2))
                self.assertTrue(first["data"]["shared"] and all(side["line"] for side in first["sides"]))
                self.assertGreater(first["gain"]["percent"], 30)

    def test_padding_gives_each_field_a_line(self):
        first = self.result("data-threads-processes")["diagnoses"][0]
        self.assertEqual((first["data"]["mapping"], offsets(first["layout"]["fields"])), ("[shared]", {"accepted": 0, "served": 64}))
        self.assertIn("between 2 processes", first["seen"])

    def test_both_sides_hot_spots_have_the_fix(self):
        result = self.result("data-threads-processes")
        self.assertEqual([spot["advice"] for spot in result["hotspots"][:2]], [result["diagnoses"][0]["fix"]] * 2)

    def test_padding_a_queue_may_gain_nothing(self):
        self.assertEqual(self.result("clinic-message-ring")["diagnoses"][0]["gain"]["low"], 0)

    def test_cycles_that_nothing_measured_say_so(self):
        for name, says_so in ("clinic-message-ring", True), ("clinic-thread-sums", False):
            self.assertEqual("could not be measured" in self.result(name)["diagnoses"][0]["seen"], says_so, name)

    def test_a_reference_count(self):
        result = self.result("clinic-one-tariff")
        first = result["diagnoses"][0]
        self.assertEqual((first["mechanism"], first["data"]["name"]), ("true-sharing", "tariff"))
        self.assertIn("reference count", first["fix"])
        self.assertEqual({row["name"] for row in result["data"] if row["name"] and row["percent"] > 2}, {"tariff"})

    def test_a_mutex_and_the_lines_that_wait_for_it(self):
        result = self.result("data-threads-mutex")
        [lock] = [each for each in result["diagnoses"] if each["mechanism"] in ("true-sharing", "locked-operation")]
        self.assertEqual((lock["mechanism"], named(lock["data"])), ("true-sharing", ("account", "Account", ["guard"])))
        self.assertEqual({(side["function"], side["action"]) for side in lock["sides"]}, {("deposit", "waits"), ("withdraw", "waits")})
        self.assertEqual([(row["name"], Path(row["accesses"][0]["file"]).name) for row in result["data"] if row["percent"] > 2],
                         [("account", "threads.cpp")])

    def test_a_spin_lock(self):
        [lock] = self.result("data-threads-spin")["diagnoses"]
        self.assertEqual((named(lock["data"]), lock["gain"]), (("queue", "Queue", ["busy"]), None))
        self.assertIn("compete for the lock", lock["seen"])

    def test_readers_and_threads_that_take_turns_are_no_finding(self):
        for name, mechanism in ("data-threads-read-only", "random-access"), ("data-threads-in-turn", "locked-operation"):
            result = self.result(name)
            self.assertEqual(result["diagnoses"][0]["mechanism"], mechanism)
            self.assertEqual([each for each in result["diagnoses"] if "sharing" in each["mechanism"]], [])
            self.assertFalse(any(row["shared"] for row in result["data"]))


class Nodes(DataCase):
    def remote(self, misses):
        """The diagnoses if each access had these misses from a thread's node to a page's."""
        def place(profile):
            data = profile["data"]
            data["routes"] = [[site, [[list(route), count] for route, count in sorted(misses.items())]] for site, _ in data["accesses"]]
            data["distances"] = [[[thread, page], 10 if thread == page else 20] for thread in (0, 1) for page in (0, 1)]
        found = self.json("report", self.edited("data-threads-read-only", place))["diagnoses"]
        return [each for each in found if each["mechanism"] == "remote-memory"]

    def test_data_on_another_node_than_its_threads(self):
        [found] = self.remote({(1, 0): 100})
        self.assertEqual((found["data"]["name"], found["evidence"]),
                         ("routes", {"memory_node": 0, "thread_node": 1, "remote_percent": 100, "remote_cost": 2}))
        self.assertIn("--cpunodebind=1 --membind=1", found["fix"])
        self.assertTrue(25 < found["gain"]["percent"] < 50, found["gain"])

    def test_one_thread_wrote_it_all_first(self):
        [found] = self.remote({(0, 0): 50, (1, 0): 50})
        self.assertIn("all on NUMA node 0", found["seen"])

    def test_each_thread_has_the_others_part(self):
        [found] = self.remote({(0, 1): 50, (1, 0): 50})
        self.assertIn("first writes it", found["fix"])

    def test_local_or_interleaved_data_is_no_finding(self):
        self.assertEqual(self.remote({(0, 0): 50, (1, 1): 45, (1, 0): 5}), [])
        self.assertEqual(self.remote({(0, 0): 25, (0, 1): 25, (1, 0): 25, (1, 1): 25}), [])
