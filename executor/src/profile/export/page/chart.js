// The headline figures, and the chart of frame times.
{
  const canvas = byId("chart");
  const [LEFT, TOP, BOTTOM, HEIGHT] = [56, 8, 18, 150];
  const slot = () => Math.min((canvas.clientWidth - LEFT) / frames.length, 40);
  const frameAt = (x) => frames[clamp(Math.floor((x - LEFT) / slot()), 0, frames.length - 1)];

  // The budget is in the picture unless it would flatten the bars, and one huge frame is cut off.
  const worst = worstFirst[0]?.time ?? 1;
  const ceiling = 1.08 * Math.min(Math.max(worst, worst > budget / 4 ? budget : 0), 4 * Math.max(budget, percentile(0.9)));
  const y = (time) => HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * Math.min(time / ceiling, 1);

  const headline = [
    ["Frames", `${formatCount(frames.length)} in ${formatTime(summary.duration)}`],
    ["Median", formatTime(percentile(0.5))],
    ["99th percentile", formatTime(percentile(0.99))],
    ["Worst", formatTime(percentile(1))],
    [budget ? `Over ${formatTime(budget)}` : "Over budget", formatCount(summary.overBudget), summary.overBudget ? "bad" : ""],
    ["Efficiency", formatShare(summary.efficiency)],
  ];
  for (const [name, value, className] of headline) {
    byId("headline").append(element("div", "", element("dt", "", name), element("dd", className, value)));
  }
  for (const part of frames[0]?.parts ?? []) byId("legend").append(element("li", "", swatch(part.colour), part.name));

  painters.push(() => {
    const { width, box, text } = surface(canvas, frames.length ? HEIGHT : 40);
    if (!frames.length) return text("--faint", "No frame was recorded.", width / 2, 20, { align: "center" });
    const step = slot();

    const [first, last] = framesInView();
    if (last - first < frames.length) {
      const [x, w] = [LEFT + first * step - 2, (last - first) * step + 4];
      box("--accent", x, 0, w, y(0), 0.18);
      box("--accent", x, y(0) + 1, w, 3);
    }
    for (let time = 0, gap = roundStep(ceiling / 5); time <= ceiling; time += gap) {
      box("--line", LEFT, Math.round(y(time)), width, 1);
      const [size, unit] = unitOf(gap);
      text("--faint", `${time / size} ${unit}`, LEFT - 8, y(time), { align: "right" });
    }
    const labelGap = roundStep(70 / step);
    frames.forEach((frame, position) => {
      const x = LEFT + position * step;
      for (const part of frame.parts) {
        const [low, high] = [y(part.start - frame.due), y(part.end - frame.due)];
        box(part.colour, x, high, step >= 4 ? step - 1 : Math.max(step, 1), low - high);
      }
      if (frame.time > ceiling) text("--bad", "▲", x + step / 2, 4, { align: "center" });
      if (frame.index % labelGap === 0 && x < width - 20) text("--faint", `${frame.index}`, x + step / 2, HEIGHT - 6, { align: "center" });
    });
    if (budget < ceiling) {
      for (let x = LEFT; x < width; x += 8) box("--bad", x, Math.round(y(budget)), 4, 1);
      text("--bad", `budget ${formatTime(budget)}`, width - 2, Math.max(y(budget) - 8, 6), { align: "right" });
    }
  });

  if (frames.length) {
    onPointer(canvas, {
      hover: (event) => describeFrame(frameAt(event.offsetX)),
      click: (event) => showFrame(frameAt(event.offsetX)),
      drag: (first, _, x) => show(frameAt(Math.min(first, x)).due, frameAt(Math.max(first, x)).end),
    });
  }
}

