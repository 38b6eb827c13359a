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

  function stepFrame(direction) {
    const middle = (view.start + view.end) / 2;
    const after = bisect(frames, (frame) => frame.due > middle);
    const position = view.frame ? frames.indexOf(view.frame) + direction : after + Math.min(direction, 0);
    if (frames.length) showFrame(frames[clamp(position, 0, frames.length - 1)]);
  }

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
    const [first, last] = framesInView();
    const anchor = last - first <= 3 ? view.frame ?? frames[Math.min(first, last - 1)] : null;
    const [origin, gap] = [anchor?.due ?? 0, roundStep(90 / perNano)];
    const [size, unit] = unitOf(gap * 10);
    for (let tick = Math.ceil((view.start - origin) / gap); origin + tick * gap < view.end; tick++) {
      const at = Math.round(x(origin + tick * gap));
      box("--line", at, 4, 1, height);
      text("--faint", `${formatCount((tick * gap) / size + 0)} ${unit}`, at + 4, 9, { room: at < width - 50 ? Infinity : 0 });
    }
    if (anchor) text("--faint", `frame ${anchor.index}`, 0, 9);

    frames.slice(first, last).forEach((frame, offset) => {
      const overdue = frame.due + budget;
      if (frame.end > overdue) box("--bad", x(overdue), RULER, x(frame.end) - x(overdue), height, 0.16);
      // While the frame before is still running, lateness is only a line under its phases.
      const free = frames[first + offset - 1]?.end ?? 0;
      if (free > frame.due) box(LATE_COLOUR, x(frame.due), top(0) - 5, x(free) - x(frame.due), 4);
      for (const part of frame.parts.filter((each) => each.end > free)) {
        const label = () => (part.time * perNano > 110 ? `${part.name} ${formatTime(part.time)}` : part.name);
        block(-1, Math.max(part.start, free), part.end, part.colour, label);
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
        const [kind, cover] = [span[KIND], span[TIME] * perNano];
        const alpha = view.kind === null || view.kind === kind ? 1 : 0.2;
        if (cover >= 1) {
          const label = () => shortLabel(kinds[kind]) + kinds[kind].suffix + (span[POLLS] > 1 ? ` ×${formatCount(span[POLLS])}` : "");
          block(number, span[START], span[START] + span[TIME], kindColour(kind), label, alpha);
          continue;
        }
        const at = Math.floor(x(span[START]));
        if (column?.x !== at) flush();
        column ??= { x: at, cover: 0, weight: -1 };
        column.cover += cover;
        if (alpha * 2 + cover > column.weight) Object.assign(column, { kind, alpha, weight: alpha * 2 + cover });
      }
      flush();
    });

    const [from, to] = view.frame ? [view.frame, view.frame] : [frames[first], frames[last - 1]];
    const range = last > first && (from === to ? `frame ${from.index}` : `frames ${from.index} to ${to.index}`);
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
    const time = formatTime(span[TIME]);
    const isRun = span[POLLS] > 1;
    return [
      kindName(span[KIND]),
      isRun ? `${counted(span[POLLS], "brief poll")}, ${time} in all, the longest ${formatTime(span[WORST])}` : time,
      span[WAITS] > 0 && `Waited ${isRun ? "up to " : ""}${formatTime(span[WORST_WAIT])} for a thread`,
      element("span", "faint", [`${summary.rings[span[RING]].name} ring`, kinds[span[KIND]].site].filter(Boolean).join(", ")),
    ].filter(Boolean);
  }

  onPointer(canvas, {
    hover: (event) => (frameAt(event) ? describeFrame(frameAt(event)) : spanAt(event) && describeSpan(spanAt(event))),
    click: (event) => (frameAt(event) ? showFrame(frameAt(event)) : singleOut(spanAt(event)?.[KIND] ?? null)),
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

