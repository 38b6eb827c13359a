// The sortable tables.
{
  const MOST_ROWS = 500;

  /**
   * A column has a `title`, the `value` to sort by, and how to `show` a row. `choose` and `isChosen`
   * make rows clickable. Returns a function that replaces the rows.
   */
  function table(id, columns, { sortBy, choose, isChosen } = {}) {
    const [head, body] = [byId(id).createTHead().insertRow(), byId(id).createTBody()];
    let [rows, shown, sorted, sign] = [[], [], columns.find((column) => column.title === sortBy), -1];
    const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : (a ?? -1) - (b ?? -1));
    const mark = () => shown.forEach((row, at) => body.rows[at].classList.toggle("chosen", isChosen(row)));

    function fill() {
      shown = rows.toSorted((a, b) => (sorted ? sign * compare(sorted.value(a), sorted.value(b)) : 0)).slice(0, MOST_ROWS);
      columns.forEach((column, at) => (head.cells[at].ariaSort = column !== sorted ? null : sign < 0 ? "descending" : "ascending"));
      body.replaceChildren(...shown.map((row) => {
        const line = element("tr", "", ...columns.map((column) => element("td", column.className, column.show(row))));
        if (choose) {
          line.tabIndex = 0;
          line.onclick = () => choose(row);
          line.onkeydown = (event) => event.key === "Enter" && choose(row);
        }
        return line;
      }));
      if (choose) mark();
    }

    for (const column of columns) {
      const button = element("button", "", column.title);
      button.onclick = () => {
        sign = column === sorted ? -sign : column.className === "text" ? 1 : -1;
        sorted = column;
        fill();
      };
      head.append(element("th", column.className, button));
    }
    if (choose) painters.push(mark);
    return (next) => {
      rows = next;
      fill();
    };
  }

  const words = (title, value, show = (row) => clipped(value(row))) => ({ title, value, show, className: "text" });
  const figure = (format) => (title, value) => ({ title, value, show: (row) => format(value(row)) });
  const time = figure(formatTime);
  const share = figure((value) => {
    const filled = element("span");
    filled.style.width = `${100 * value}%`;
    return element("span", "", formatShare(value), element("span", "meter", filled));
  });

  // It waits for the repaint, which may change the section's height.
  const revealTimeline = () => requestAnimationFrame(() => byId("timeline").parentElement.scrollIntoView({ block: "nearest" }));

  const slowest = (frame) => frame.parts.reduce((a, b) => (b.time > a.time ? b : a));
  const chiefReason = (frame) => {
    const [chief] = reasonsFor(frame);
    return chief?.name ?? kinds[chief?.kind]?.label ?? "";
  };

  table("worst", [
    words("Frame", (frame) => `${frame.index}`),
    { ...time("Time", (frame) => frame.time), show: (frame) => element("span", frame.time > budget ? "bad" : "", formatTime(frame.time)) },
    words("Mostly", (frame) => slowest(frame).name, (frame) => {
      const part = slowest(frame);
      return element("span", "", swatch(partColour(part)), `${part.name} ${formatTime(part.time)}`);
    }),
    words("What took the time", chiefReason, (frame) => element("div", "reasons", ...describeReasons(frame))),
  ], {
    sortBy: "Time",
    choose: (frame) => {
      showFrame(frame);
      revealTimeline();
    },
    isChosen: (frame) => frame === view.choice?.first && frame === view.choice.last,
  })(worstFirst.slice(0, clamp(summary.overBudget, 5, 20)));

  const setKinds = table("kinds", [
    words("Kind", shortLabel, (row) => kindName(row.number)),
    words("Spawned at", (row) => row.site ?? "", (row) => element("span", "faint", clipped(row.site ?? ""))),
    words("Ring", (row) => row.ring, (row) => summary.rings[row.ring].name),
    figure(formatCount)("Polls", (row) => row.polls),
    figure(formatCount)("Threads", (row) => row.threads.size),
    time("Total", (row) => row.total),
    share("Share", (row) => row.share),
    time("Mean", (row) => row.mean),
    time("Worst", (row) => row.worst),
    ...(spans.some((row) => row.some((span) => span.group)) ? [words("Worst in", (row) => row.worstGroup ?? "")] : []),
    time("Mean wait", (row) => (row.waits ? row.waited / row.waits : null)),
    time("Worst wait", (row) => row.worstWait),
  ], {
    sortBy: "Total",
    choose: (row) => {
      singleOut(row.number);
      if (view.kind !== null) revealTimeline();
    },
    isChosen: (row) => row.number === view.kind,
  });

  let listed = null;
  painters.push(() => {
    const [start, end] = byId("follow").checked ? [view.start, view.end] : [];
    const filter = byId("filter").value.toLowerCase();
    if (listed === (listed = `${start} ${end} ${filter}`)) return;
    const rows = sumKinds(start, end).filter((row) => `${row.label}${row.suffix} ${row.site ?? ""}`.toLowerCase().includes(filter));
    setKinds(rows);
    byId("kind-count").textContent = (rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ` : "") + `${counted(rows.length, "kind")}, each summed over its threads`;
  });
  for (const id of ["filter", "follow"]) byId(id).addEventListener("input", repaint);

  const name = (title) => words(title, (row) => row.name);
  const [active, idle] = [time("Active", (row) => row.active), time("Idle", (row) => row.idle)];
  const efficiency = share("Efficiency", (row) => row.efficiency);
  const tally = (noun) => [time(`Mean${noun}`, (row) => row.mean), time(`Worst${noun}`, (row) => row.worst)];
  table("threads", [name("Thread"), active, idle, efficiency])(summary.threads);
  table("rings", [name("Ring"), active, ...tally(" wait")])(summary.rings);
  table("phases", [name("Phase"), ...tally(""), active, idle, efficiency])(summary.phases);
}

if (frames.length) showFrame(worstFirst[0]);
repaint();
