// The headline figures, and the chart of frame times.
{
  const canvas = byId("chart");
  const [LEFT, TOP, BOTTOM, HEIGHT] = [56, 8, 18, 150];
  const slot = () => Math.min((canvas.clientWidth - LEFT) / frames.length, 40);
  const frameAt = (x) => frames[clamp(Math.floor((x - LEFT) / slot()), 0, frames.length - 1)];

  // The budget is in the picture unless it would flatten the bars, and one huge frame is cut off.
  const worst = worstFirst[0]?.time ?? 1;
  const ceiling = 1.08 * Math.min(Math.max(worst, worst > budget / 4 ? budget : 0), 4 * Math.max(budget, percentile(90)));
  const y = (time) => HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * Math.min(time / ceiling, 1);

  const headline = [
    ["Frames", `${formatCount(frames.length)} in ${formatTime(summary.duration)}`],
    ["Median", formatTime(percentile(50))],
    ["99th percentile", formatTime(percentile(99))],
    ["Worst", formatTime(percentile(100))],
    [budget ? `Over ${formatTime(budget)}` : "Over budget", formatCount(summary.overBudget), summary.overBudget ? "bad" : ""],
    ["Efficiency", formatShare(summary.efficiency)],
  ];
  for (const [name, value, className] of headline) {
    byId("headline").append(element("div", "", element("dt", "", name), element("dd", className, value)));
  }
  for (const part of frames[0]?.parts ?? []) byId("legend").append(element("li", "", swatch(partColour(part)), part.name));
  // Bars may be anywhere near the budget's line, so it is named in the legend.
  const hasBudgetLine = frames.length > 0 && budget < ceiling;
  if (hasBudgetLine) byId("legend").append(element("li", "", element("span", "dashes"), `Budget ${formatTime(budget)}`));

  painters.push(() => {
    const { width, box, text } = surface(canvas, frames.length ? HEIGHT : 40);
    if (!frames.length) return text("--faint", "No frame was recorded.", width / 2, 20, { align: "center" });
    const step = slot();

    const shown = framesInView();
    if (shown.length > 0 && shown.length < frames.length) {
      const w = Math.max(shown.length * step, 2);
      const x = LEFT + (shown[0].position + shown.length / 2) * step - w / 2;
      box("--accent", x, 0, w, y(0), 0.3);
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
        box(partColour(part), x, high, step >= 4 ? step - 1 : Math.max(step, 1), low - high);
      }
      if (frame.time > ceiling) text("--bad", "▲", x + step / 2, 4, { align: "center" });
      if (frame.index % labelGap === 0 && x < width - 20) text("--faint", `${frame.index}`, x + step / 2, HEIGHT - 6, { align: "center" });
    });
    if (hasBudgetLine) {
      for (let x = LEFT; x < width; x += 8) box("--bad", x, Math.round(y(budget)), 4, 1);
    }
  });

  if (frames.length) {
    onPointer(canvas, {
      hover: (event) => describeFrame(frameAt(event.offsetX)),
      click: (event) => showFrame(frameAt(event.offsetX)),
      drag: (first, _, x) => showFrames(frameAt(Math.min(first, x)), frameAt(Math.max(first, x))),
      // A bar may be only two pixels wide.
      slop: 1,
    });
  }
}

