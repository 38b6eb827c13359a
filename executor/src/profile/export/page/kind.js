// The strip under the timeline, about the kind that is singled out.
{
  let described = null;
  painters.push(() => {
    byId("kind").hidden = view.kind === null;
    if (view.kind === null) return;
    const figuresOf = (start, end) => sumKinds(start, end).find((row) => row.number === view.kind);
    const total = (row) => formatTime(row?.total ?? 0) + (row?.threads.size > 1 ? ` ${summedOver(row.threads.size)}` : "");
    byId("kind-in-view").textContent = `In view: ${total(figuresOf(view.start, view.end))}`;
    if (described === view.kind) return;
    described = view.kind;
    const row = figuresOf();
    byId("kind-name").replaceChildren(kindName(view.kind));
    byId("kind-figures").textContent =
      `In all: ${counted(row.polls, "poll")}, ${total(row)}, mean ${formatTime(row.mean)}, worst ${formatTime(row.worst)}`;
  });

  byId("worst-poll").addEventListener("click", () => {
    const { start, time } = worstSpanOf(view.kind);
    view.choice = null;
    showAround(start, start + time, time / 2);
  });
  byId("all-kinds").addEventListener("click", () => singleOut(null));
}
