// The timeline: a ruler, a row of phases, and a row for each thread.
{
  const canvas = byId("timeline");
  const [LEFT, RULER] = [104, 20];
  const ROW = spans.length > 12 ? 18 : 26;
  const INK = "#131824";
  const scale = () => (canvas.clientWidth - LEFT) / (view.end - view.start);
  const timeAt = (x) => view.start + (x - LEFT) / scale();
  const top = (row) => RULER + (row + 1) * ROW;

  function zoom(factor, around = (view.start + view.end) / 2) {
    const length = view.end - view.start;
    const bounded = clamp(length * factor, 1000, duration) / length;
    show(around - (around - view.start) * bounded, around + (view.end - around) * bounded);
  }
  const pan = (time) => show(view.start + time, view.end + time);

  painters.push(() => {
    const height = top(spans.length);
    const { width, box, text } = surface(canvas, height);
    const perNano = scale();
    const x = (time) => clamp(LEFT + (time - view.start) * perNano, LEFT, width);
    const block = (row, start, end, colour, label, alpha = 1) => {
      const [left, room] = [x(start), x(end) - x(start)];
      box(colour, left, top(row) + 1, room > 4 ? room - 1 : room, ROW - 3, alpha);
      if (room > 34) text(alpha < 1 ? "--faint" : INK, label(), left + 4, top(row) + ROW / 2, { room: room - 8 });
    };

    ["phases", ...summary.threads.map((thread) => thread.name)].forEach((name, row) => {
      box("--lane", LEFT, top(row - 1) + 1, width, ROW - 3);
      text(row ? "--text" : "--faint", name, 0, top(row - 1) + ROW / 2, { room: LEFT - 8 });
    });
    // Close up, the ruler counts from when a frame was due, since whole seconds would drown the detail.
    const shown = framesInView();
    const anchor = shown.length <= 3 ? shown[0] ?? frames.findLast((frame) => frame.end <= view.start) : null;
    const [origin, gap] = [anchor?.due ?? 0, roundStep(90 / perNano)];
    const [size, unit] = unitOf(gap * 10);
    for (let tick = Math.ceil((view.start - origin) / gap); origin + tick * gap < view.end; tick++) {
      const at = Math.round(x(origin + tick * gap));
      box("--line", at, 4, 1, height);
      text("--faint", `${formatCount((tick * gap) / size + 0)} ${unit}`, at + 4, 9, { room: at < width - 65 ? Infinity : 0 });
    }
    if (anchor) text("--faint", `frame ${anchor.index}`, 0, 9);

    frames.filter((frame) => frame.end > view.start && frame.due < view.end).forEach((frame) => {
      const overdue = frame.due + budget;
      if (frame.end > overdue) box("--bad", x(overdue), RULER, x(frame.end) - x(overdue), height, 0.16);
      // While the frame before is still running, lateness is only a line under its phases.
      const free = frame.ownStart;
      if (free > frame.due) box(LATE_COLOUR, x(frame.due), top(0) - 5, x(free) - x(frame.due), 4);
      for (const part of frame.parts.filter((each) => each.end > free)) {
        const label = () => (part.time * perNano > 110 ? `${part.name} ${formatTime(part.time)}` : part.name);
        block(-1, Math.max(part.start, free), part.end, partColour(part), label);
      }
    });

    spans.forEach((row, number) => {
      // Spans narrower than a pixel share its column: the longest gives the colour, and all the strength.
      let column = null;
      const flush = () => {
        if (column) box(kindColour(column.kind), column.x, top(number) + 1, 1, ROW - 3, column.alpha * clamp(column.cover, 0.45, 1));
        column = null;
      };
      for (const span of spansBetween(row, view.start, view.end)) {
        const [kind, cover] = [span.kind, span.time * perNano];
        const alpha = view.kind === null || view.kind === kind ? 1 : 0.2;
        if (cover >= 1) {
          const label = () => shortLabel(kinds[kind]) + kinds[kind].suffix + (span.polls > 1 ? ` ×${formatCount(span.polls)}` : "");
          block(number, span.start, span.start + span.time, kindColour(kind), label, alpha);
          continue;
        }
        const at = Math.floor(x(span.start));
        if (column?.x !== at) flush();
        column ??= { x: at, cover: 0, weight: -1 };
        column.cover += cover;
        if (alpha * 2 + cover > column.weight) Object.assign(column, { kind, alpha, weight: alpha * 2 + cover });
      }
      flush();
    });

    const range = shown.length > 1 ? `frames ${shown[0].index} to ${shown.at(-1).index}` : shown[0] && `frame ${shown[0].index}`;
    byId("in-view").value = [formatTime(view.end - view.start), range].filter(Boolean).join(", ");
  });

  const rowAt = (event) => Math.floor((event.offsetY - RULER) / ROW) - 1;
  function spanAt(event) {
    if (event.offsetX < LEFT) return undefined;
    const row = spans[rowAt(event)] ?? [];
    const within = (pixels) => spansBetween(row, timeAt(event.offsetX - pixels), timeAt(event.offsetX + pixels))[0];
    return within(0) ?? within(2);
  }
  function frameAt(event) {
    const frame = frames[bisect(frames, (each) => each.end > timeAt(event.offsetX - 2))];
    return rowAt(event) === -1 && event.offsetX >= LEFT && frame?.due < timeAt(event.offsetX + 2) ? frame : null;
  }
  function describeSpan(span) {
    const time = formatTime(span.time);
    const isRun = span.polls > 1;
    return [
      kindName(span.kind),
      isRun ? `${counted(span.polls, "brief poll")}, ${time} in all, the longest ${formatTime(span.worst)}` : time,
      span.group && `In the group ${span.group}`,
      span.waits > 0 && `Waited ${isRun ? "up to " : ""}${formatTime(span.worstWait)} for a thread`,
      element("span", "faint", [`${summary.rings[span.ring].name} ring`, kinds[span.kind].site].filter(Boolean).join(", ")),
    ].filter(Boolean);
  }

  onPointer(canvas, {
    hover: (event) => (frameAt(event) ? describeFrame(frameAt(event)) : spanAt(event) && describeSpan(spanAt(event))),
    click: (event) => (frameAt(event) ? showFrame(frameAt(event)) : singleOut(spanAt(event)?.kind ?? null)),
    drag: (_, last, x) => pan((last - x) / scale()),
  });
  canvas.addEventListener("wheel", (event) => {
    // Over the names, the wheel still scrolls the page.
    if (event.offsetX < LEFT) return;
    event.preventDefault();
    tip(event, null);
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan((event.deltaX * pixels) / scale());
    else zoom(2 ** ((event.deltaY * pixels) / 250), timeAt(event.offsetX));
  }, { passive: false });

  const commands = [
    ["previous", ["ArrowLeft"], () => stepFrame(-1)],
    ["next", ["ArrowRight"], () => stepFrame(1)],
    ["zoom-in", ["+", "="], () => zoom(0.5)],
    ["zoom-out", ["-"], () => zoom(2)],
    ["show-all", ["0"], () => show(0, duration)],
    [null, ["Escape"], () => singleOut(null)],
  ];
  for (const [id, , run] of commands) byId(id)?.addEventListener("click", run);
  addEventListener("keydown", (event) => {
    if (event.target === byId("filter") || event.ctrlKey || event.metaKey || event.altKey) return;
    commands.find(([, keys]) => keys.includes(event.key))?.[2]();
  });
}

