{
  const ROW_PX = 20;
  const graph = $("#flame-graph"), search = $("#flame-search");
  const root = { name: "All", kind: "t", cycles: 0, self: 0, children: new Map() };
  for (const [cycles, steps] of data.stacks) {
    let node = root;
    root.cycles += cycles;
    for (const [name, kind] of steps) {
      const key = kind + name;
      if (!node.children.has(key)) node.children.set(key, { name: data.names[name], kind, cycles: 0, self: 0, children: new Map(), parent: node });
      node = node.children.get(key);
      node.cycles += cycles;
    }
    node.self += cycles;
  }

  let focus = root;
  const ancestry = (node) => (node ? [...ancestry(node.parent), node] : []);
  const sought = () => search.value.trim().toLowerCase();
  const matches = (node) => sought() && node.name.toLowerCase().includes(sought());
  const matchedCycles = (node) => (matches(node) ? node.cycles : [...node.children.values()].reduce((sum, child) => sum + matchedCycles(child), 0));

  function drawFlames() {
    const boxes = document.createDocumentFragment(), scale = graph.clientWidth / focus.cycles;
    let rows = 0;
    const add = (node, x, width, depth) => {
      const thread = ancestry(node)[1];
      const tint = matches(node) ? "var(--skip)" : thread && !sought() ? `var(${laneColour(thread.name)})` : "var(--rule)";
      const label = width > 24 ? [node.name, " ", element("small", {}, percent(node.cycles, root.cycles))] : [];
      const box = element("div", { className: `box ${node.kind}`, node }, ...label);
      box.style.cssText = `left:${x}px;top:${depth * ROW_PX}px;width:${width}px;height:${ROW_PX}px;--tint:${tint}`;
      boxes.append(box);
      rows = Math.max(rows, depth + 1);
    };
    const addChildren = (node, x, depth) => {
      for (const child of [...node.children.values()].sort((a, b) => b.cycles - a.cycles)) {
        if (child.cycles * scale < 1) break;
        add(child, x, child.cycles * scale, depth);
        addChildren(child, x, depth + 1);
        x += child.cycles * scale;
      }
    };
    ancestry(focus).forEach((node, depth) => add(node, 0, graph.clientWidth, depth));
    addChildren(focus, 0, rows);
    graph.style.height = `${rows * ROW_PX}px`;
    graph.replaceChildren(boxes);
    const matched = matchedCycles(root);
    $("#flame-matched").textContent = sought() ? `${count(matched)} cycles, ${percent(matched, root.cycles)}` : "";
  }

  search.oninput = drawFlames;
  const zoomTo = (node) => {
    focus = node;
    drawFlames();
  };
  exploreBoxes(graph, $("#flame-readout"), {
    zoomTo,
    zoomOut: () => zoomTo(focus.parent ?? root),
    describe: (node) => [
      node.kind === "i" ? `${node.name} (inlined)` : node.name,
      `${count(node.cycles)} cycles, ${percent(node.cycles, root.cycles)}`,
      `${count(node.self)} of its own`,
    ],
  });
  drawToWidth(graph, drawFlames);
}
