// What a reader of the profile page must find.

const figures = (row) => [row.Polls, row.Threads, row.Total, row.Mean, row.Worst];

check("the tables of a real recording agree with its profile", async () => {
  same(given.recordings.length, 4);
  for (const { page, kinds, worstFrames } of given.recordings) {
    const reader = await open(page);
    same(reader.rows("#kinds").length, kinds.length);
    for (const { label, polls, worstIn, times } of kinds) {
      const row = reader.rows("#kinds").find((each) => each.Kind === label || each["Spawned at"] === label);
      same(row["Worst in"].trim(), worstIn ?? "");
      same(row.Polls, `${polls}`);
      ["Total", "Mean", "Worst", "Mean wait", "Worst wait"].forEach((title, at) => showsTime(row[title], times[at]));
    }
    same(reader.framesInView(), `frame ${worstFrames[0].index}`);
    for (const { index, time, causes, inOtherTasks, outsideTasks } of worstFrames.slice(0, 5)) {
      showsTime(reader.frame(index).Time, time);
      const rest = [{ label: "Other tasks", time: inOtherTasks }, { label: "No task", time: outsideTasks }];
      const largest = [...causes, ...rest].reduce((a, b) => (b.time > a.time ? b : a));
      const reason = reader.reasons(index).find((text) => !text.startsWith("Unknown"));
      if (largest.time < time / 10) continue;
      holds(reason.startsWith(largest.label.split("/").at(-1)) || reason.startsWith(largest.label), `"${reason}" names ${largest.label}`);
      showsTime(reason, largest.time);
      if (largest.threads?.length === 1) holds(reason.includes(`on ${largest.threads[0]}`), `"${reason}" names its thread`);
    }
    same([reader.window.document.title, reader.find("img")], ["framebeat profile", null]);
  }
});

check("an empty profile opens, and every key works", async () => {
  const reader = await open(given.emptyPage);
  await reader.click("#follow");
  await reader.press("+", "-", "ArrowLeft", "ArrowRight", "0", "Escape");
  same([reader.rows("#kinds"), reader.rows("#worst")], [[], []]);
  holds(reader.paintedWords.some(({ text }) => text === "No frame was recorded."), "it says that it is empty");
});

check("the headline and the whole profile's sums are exact", async () => {
  const reader = await openScene();
  const headline = Array.from(reader.find("#headline").querySelectorAll("dd"), (figure) => figure.textContent);
  // The 99th percentile of 600 frames is the seventh worst.
  same(headline.slice(0, 4), ["600 in 12.0 s", "2.00 ms", "19.5 ms", "50.0 ms"]);
  same(figures(reader.kind("physics")), ["600", "1", "1.20 s", "2.00 ms", "2.00 ms"]);
  same(figures(reader.kind("autosave")), ["2", "2", "59.0 ms", "29.5 ms", "48.0 ms"]);
  same(figures(reader.kind("loader")), ["1", "1", "40.0 ms", "40.0 ms", "40.0 ms"]);
  same(reader.kind("physics").Share, "89.1%");
});

check("a view inside a long poll sums only what it shows", async () => {
  const reader = await openScene();
  await reader.click("#follow");
  await reader.clickAt(reader.bar(591));
  // The wheel halves the view for each 250 pixels, and the frame with its margins is 65 ms.
  await reader.point("wheel", reader.lane(2, 0.5), { deltaY: 250 * Math.log2(1.25 / 65) });
  same(reader.inView(), "1.25 ms, frame 591");
  same(reader.rows("#kinds").map((row) => [row.Kind, row.Share]), [["autosave", "100.0%"]]);
  same(figures(reader.kind("autosave")), ["1", "1", "1.25 ms", "1.25 ms", "1.25 ms"]);
  await reader.click("#follow");
  same(reader.kind("autosave").Total, "59.0 ms");
});

check("polls are cut at either edge of the view, on every thread", async () => {
  const reader = await openScene();
  await reader.click("#follow");
  await reader.press("0");
  same(reader.kind("loader").Total, "10.0 ms");
  // Frame 101 is 21 ms, so this shows from 3.675 ms to 17.325 ms of it. The squad starts at 9 ms.
  await reader.click(reader.frame(101).element);
  await reader.press("+");
  same(figures(reader.kind("squad")).slice(0, 3), ["4", "4", "33.3 ms"]);
  same(reader.kind("physics").Total, "2.00 ms");
});

check("part of a block of brief polls counts as that share of them", async () => {
  const reader = await openScene();
  await reader.click(reader.kind("ant").element);
  await reader.click("#worst-poll");
  await reader.click("#follow");
  same(figures(reader.kind("ant")), ["100", "1", "200 µs", "2.00 µs", "2.00 µs"]);
  await reader.press("+", "+");
  same(figures(reader.kind("ant")), ["50", "1", "100 µs", "2.00 µs", "2.00 µs"]);
});

check("time in which no task ran comes first, in its frame and the next", async () => {
  const reader = await openScene();
  same(reader.reasons(100), ["No task 25.0 ms the system, the host or the scheduler", "physics 2.00 ms on frame thread"]);
  same(reader.reasons(101), [
    "squad 12.0 ms on frame thread and workers 1 to 3 (48.0 ms summed over 4 threads), 4 polls",
    "No task 7.00 ms the system, the host or the scheduler",
  ]);
  same(reader.reasons(592), ["autosave 30.0 ms on worker 2, delayed the start", "physics 2.00 ms on frame thread"]);
});

check("reasons go by wall time, with background work last and nothing trivial", async () => {
  const reader = await openScene();
  await reader.point("pointermove", reader.bar(200));
  same(Array.from(reader.find("#tip").querySelectorAll(".reason"), (reason) => reason.textContent), [
    "autosave 11.0 ms on frame thread",
    "squad 5.00 ms on workers 1 to 3 (15.0 ms summed over 3 threads), 3 polls",
    "Other tasks 3.00 ms each too brief to list",
    "loader 19.0 ms on worker 4, kept a worker away",
  ]);
  await reader.point("pointermove", reader.bar(1));
  same(reader.text("#tip .reason"), "Unknown 17.0 ms late before the profile begins");
});

check("the arrows step from the chosen frame at any zoom", async () => {
  const reader = await openScene();
  for (const zoom of [[], ["+"], ["+", "+", "+", "+"], ["-", "-", "-"], ["0"]]) {
    for (const index of [1, 334, 591, 592, FRAMES]) {
      for (const [key, next] of [["ArrowLeft", Math.max(index - 1, 1)], ["ArrowRight", Math.min(index + 1, FRAMES)]]) {
        await reader.clickAt(reader.bar(index));
        same(reader.framesInView(), `frame ${index}`);
        await reader.press(...zoom, key);
        same([index, zoom, reader.framesInView()], [index, zoom, `frame ${next}`]);
      }
    }
  }
});

check("the arrows step from the middle of a view that has left its frame", async () => {
  const reader = await openScene();
  await reader.clickAt(reader.bar(50));
  // The view is 2.6 ms wide, so this moves it by two frames.
  await reader.drag(reader.lane(0, 40 / 2.6), reader.lane(0, 0));
  same(reader.framesInView(), "frame 52");
  await reader.press("ArrowLeft");
  same(reader.framesInView(), "frame 51");
});

check("a drag over frames shows just those", async () => {
  const reader = await openScene();
  const drags = [[334, 336, "62.0"], [336, 334, "62.0"], [1, 3, "42.0"], [590, 591, "70.0"], [598, 600, "42.0"]];
  for (const [from, to, length] of drags) {
    await reader.drag(reader.bar(from), reader.bar(to));
    same(reader.inView(), `${length} ms, frames ${Math.min(from, to)} to ${Math.max(from, to)}`);
  }
  await reader.drag(reader.bar(334), reader.bar(336));
  await reader.press("ArrowRight");
  same(reader.framesInView(), "frame 337");
});

check("a kind that is singled out is named in view, with a jump to its worst poll", async () => {
  for (const size of [{}, { width: 390 }, { threads: 65 }]) {
    const reader = await openScene(size);
    reader.kind("autosave").element.scrollIntoView();
    await reader.click(reader.kind("autosave").element);
    await reader.painted();
    for (const part of ["#kind-name", "#kind-figures", "#worst-poll"]) holds(reader.sees(part), `${part} is in view at ${JSON.stringify(size)}`);
    same(reader.text("#kind-name"), "autosave");
    same(reader.text("#kind-figures"), "In all: 2 polls, 59.0 ms summed over 2 threads, mean 29.5 ms, worst 48.0 ms");
    await reader.clickAt(reader.bar(1));
    same(reader.text("#kind-in-view"), "In view: 0 ns");
    await reader.click("#worst-poll");
    same(reader.text("#kind-in-view"), "In view: 48.0 ms");
    await reader.press("Escape");
    holds(!reader.sees("#kind"), "Escape shows all kinds");
  }
});

check("a click on a poll singles out its kind, and one beside it shows all", async () => {
  const reader = await openScene();
  await reader.clickAt(reader.lane(2, 0.5));
  same([reader.sees("#kind"), reader.text("#kind-name")], [true, "autosave"]);
  await reader.clickAt(reader.lane(4, 0.5));
  holds(!reader.sees("#kind"), "no kind is singled out");
});

check("the budget is named in the legend, and no words lie over the bars", async () => {
  const reader = await openScene();
  same([reader.text("#legend li:last-child"), reader.sees("#legend li:last-child")], ["Budget 20.0 ms", true]);
  const words = reader.paintedWords.filter(({ canvas }) => canvas === "chart");
  holds(words.length > 0, "the axes are labelled");
  same(words.filter(({ x, y }) => x > Reader.LAYOUT.chartLeft && y > 8 && y < 132), []);
});

check("tasks sort by any column, and filter by name or site", async () => {
  const reader = await openScene();
  const names = () => reader.rows("#kinds").map((row) => row.Kind);
  same(names(), ["physics", "autosave", "squad", "loader", "ant"]);
  await reader.click(Array.from(reader.find("#kinds").querySelectorAll("button")).find((button) => button.textContent === "Worst"));
  same(names(), ["autosave", "loader", "squad", "physics", "ant"]);
  reader.find("#filter").value = "SRC/A";
  reader.find("#filter").dispatchEvent(new reader.window.Event("input"));
  await reader.painted();
  same(names(), ["autosave", "ant"]);
});
