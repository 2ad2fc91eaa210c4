// The page of `whystall memory`.

function showLatency({latency, levels, tlb}) {
  if (!latency.length) return;
  const last = latency[latency.length - 1];
  const points = latency.map((point) => ({
    x: point.bytes, y: point.ns, title: `${bytesText(point.bytes)}: ${point.ns.toFixed(1)} ns, ${point.cycles.toFixed(0)} cycles`,
    label: (levels.find((level) => (level.bytes || last.bytes) === point.bytes) || {}).name}));
  const steps = [0.3, 1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5];
  const times = latency.map((point) => point.ns);
  const ticks = steps.filter((_, i) => (steps[i + 1] || Infinity) > Math.min(...times) && (steps[i - 1] || 0) < largest(times));
  section('Latency',
    chart('Latency by working set', {ticks: latency.map((point) => point.bytes).filter((bytes) => Math.log2(bytes) % 2 === 0),
      range: [latency[0].bytes, last.bytes], isLog: true, text: bytesText, title: 'working set'},
    {ticks, isLog: true, title: 'ns'}, curve(points, colour('memory'))),
    table(['level', '>ns', '>cycles', '>up to', '>listed'], levels.map((level) => [
      level.name, level.ns.toFixed(1), level.cycles.toFixed(0), level.bytes && bytesText(level.bytes), level.listed_bytes && bytesText(level.listed_bytes)])),
    tlb && note(`Across ${bytesText(tlb.bytes)} a load takes ${tlb.small_ns.toFixed(0)} ns with small pages`,
      tlb.huge_ns && `, and ${tlb.huge_ns.toFixed(0)} ns with huge ones`, '.'));
}

function showBandwidth({bandwidth, vectors}) {
  if (!bandwidth.length) return;
  const paints = {read: 'executing', write: 'memory', copy: 'kernel', 'non-temporal': 'fetch'};
  const kinds = [...new Set(bandwidth.map((each) => each.kind))];
  const threads = [...new Set(bandwidth.map((each) => each.threads))];
  const curves = kinds.map((kind) => curve(bandwidth.filter((each) => each.kind === kind).map((each) => (
    {x: each.threads, y: each.gb_per_s, title: `${kind}: ${each.gb_per_s.toFixed(1)} GB/s`})), colour(paints[kind])));
  section('Bandwidth',
    chart('Bandwidth by threads', {ticks: threads, isLog: true, title: 'threads'},
      {ticks: roundTicks(largest(bandwidth.map((each) => each.gb_per_s))), title: `GB/s, with ${vectors}`}, (x, y) => curves.map((draw) => draw(x, y))),
    html('div', {class: 'legend'}, kinds.map((kind) => html('span', {}, html('span', {class: 'swatch', style: `background: ${colour(paints[kind])}`}), kind))),
    table(['threads', ...kinds.map((kind) => `>${kind}`)],
      threads.map((count) => [count, ...bandwidth.filter((each) => each.threads === count).map((each) => each.gb_per_s.toFixed(1))])));
}

function showCurve(title, points, across, up, ...more) {
  if (!points.length) return;
  points.forEach((point) => { point.title = `${Number(point.x.toFixed(1))} ${across}: ${point.y.toFixed(1)} ns`; });
  section(title, chart(title, {ticks: roundTicks(largest(points.map((point) => point.x))), title: across},
    {ticks: roundTicks(largest(points.map((point) => point.y))), title: up}, curve(points, colour('memory'))), more);
}

function showMemory(memory) {
  const number = (value, digits) => (value === null ? '-' : value.toFixed(digits));
  headline(`Memory of ${memory.cpu}`, note(`${(memory.core_hz / 1e9).toFixed(2)} GHz`));
  showLatency(memory);
  showBandwidth(memory);
  showCurve('Under load', memory.loaded.map((each) => ({x: each.gb_per_s, y: each.ns})), 'GB/s', 'ns');
  showCurve('Misses in flight', memory.overlap.map((each) => ({x: each.chains, y: each.ns})), 'chains', 'ns for each load',
    note(`A core overlaps ${number(memory.misses_in_flight, 0)} misses.`));
  if (memory.core_to_core.length) {
    section('Core to core', note('Getting a cache line that another CPU has just written.'),
      table(['CPUs', '>ns'], memory.core_to_core.map((each) => [`${each.from_cpu} and ${each.to_cpu}`, number(each.ns, 0)])));
  }
  if (memory.numa.length) {
    section('NUMA', table(['CPUs of node', 'memory of node', '>ns', '>GB/s'],
      memory.numa.map((each) => [each.cpu_node, each.memory_node, number(each.ns, 0), number(each.gb_per_s, 1)])));
  }
  if (memory.prefetch.length) {
    section('Prefetch distance', table(['a loop\'s turn', '>turns ahead', '>a turn then takes'],
      memory.prefetch.map((each) => [`${each.loop_ns} ns`, each.distance, `${(each.floor_ns || each.loop_ns).toFixed(1)} ns`])));
  }
  showFindings(memory.findings);
}
