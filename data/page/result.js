// The page of a result document.

function placeOf(spot) {
  return spot.line ? `${fileName(spot.file)}:${spot.line}` : `${fileName(spot.module)}+${spot.address}`;
}

function summaryOf(result) {
  const {time, job} = result;
  const method = {sampled: `estimated from ${result.sampling.samples.toLocaleString('en')} samples`, counters: 'counted', imported: 'from perf'};
  return [
    time.elapsed_s !== null && `${secondsText(time.elapsed_s)} elapsed`, time.cpu_s !== null && `${secondsText(time.cpu_s)} CPU`,
    result.runs > 1 && `the mean of ${result.runs} runs`, job && `${job.results} results from ${job.hosts} host${job.hosts === 1 ? '' : 's'}`,
    method[result.method], result.machine.cpu,
  ].filter(Boolean).join(' · ');
}

function gainText({percent, low, high}) {
  return `${percent.toFixed(0)}% (${low.toFixed(0)}–${high.toFixed(0)})`;
}

function showDiagnoses({diagnoses, time}) {
  const heading = (each) => {
    if (each.contradiction) return 'Doubtful';
    return each.gain ? `About ${gainText(each.gain)} less CPU time` : `${percentText(100 * each.seconds / time.cpu_s)} of the CPU time; no gain is promised`;
  };
  const card = (each) => html('div', {class: 'spot', style: `border-color: ${colour(each.cause)}`},
    html('p', {}, html('strong', {}, `${diagnoses.indexOf(each) + 1}. ${heading(each)}`), faint(each.mechanism),
      each.module && html('strong', {title: each.file || each.module}, placeOf(each)), each.function && html('code', {}, each.function)),
    html('p', {}, each.fix), each.source && html('p', {}, html('code', {}, each.source)),
    each.data && html('p', {}, faint('Data:'), html('span', {}, dataTitle(each.data))),
    each.sides && html('ul', {}, each.sides.map((side) => html('li', {}, sideText(side)))), note(each.seen),
    each.contradiction && note(each.contradiction),
    each.overlaps !== null && note(`It saves some of the same time as ${each.overlaps + 1}: their gains do not add up.`),
    each.check && note('To confirm it, read the distance from the environment, and run: ', html('code', {}, each.check)));
  const shown = diagnoses.filter((each) => (each.gain ? each.gain.percent >= 3 : each.seconds >= 0.05 * time.cpu_s));
  if (shown.length) section('What to change', firstOf(shown, 3, (some) => some.map(card)));
}

function showHotspots(spots) {
  const card = (spot) => html('div', {class: 'spot', style: `border-color: ${colour(spot.cause)}`},
    html('p', {}, html('strong', {}, percentText(spot.percent)), causeTag(spot.cause),
      html('strong', {title: spot.file || spot.module}, spot.diffuse ? 'many small places' : placeOf(spot)),
      html('code', {}, spot.function), faint(secondsText(spot.seconds))),
    !spot.diffuse && (spot.source || spot.instruction) && html('p', {}, html('code', {}, spot.source || spot.instruction)),
    spot.callers.slice(0, 3).map((caller) => note(`called from ${placeOf(caller)} ${caller.function || ''} (${percentText(caller.percent)})`)),
    spot.cause !== 'executing' && [spot.seen && note(spot.seen), spot.advice && html('p', {}, spot.advice)]);
  if (spots.length) section('Hot spots', firstOf(spots, 3, (some) => some.map(card)));
}

// A sampled tree's leaves, as amounts by cause.
function causesOf(part) {
  const leaves = part.breakdown.filter((node) => CAUSES.includes(node.name) && node.name !== 'backend');
  return Object.fromEntries(leaves.map((node) => [node.name, node.percent || 0]));
}

function showPhases(phases) {
  if (phases.length < 2) return;
  const step = Math.min(...phases.slice(1, -1).map((phase, i) => phase.time_s - phases[i].time_s), phases[0].time_s);
  const columns = phases.map((phase, i) => {
    const from = Math.max(i ? phases[i - 1].time_s : 0, phase.time_s - step);
    // A last sliver of time says little, and is not blown up.
    const length = Math.max(phase.time_s - from, step / 2);
    return {from, to: phase.time_s, amounts: Object.fromEntries(Object.entries(phase.seconds).map(([cause, seconds]) => [cause, seconds / length]))};
  });
  const end = phases[phases.length - 1].time_s;
  const most = largest(columns.map((column) => sum(Object.values(column.amounts))));
  section('Phases',
    chart('Busy CPUs by cause, over time', {ticks: roundTicks(end).filter((tick) => tick <= end), range: [0, end], title: 'seconds'},
      {ticks: roundTicks(most).filter((tick) => tick <= most), range: [0, most], title: 'CPUs'}, stackedColumns(columns)),
    legend(phases.flatMap((phase) => Object.keys(phase.seconds))));
}

function partsTable(parts) {
  const detail = (part) => (part.breakdown.some((node) => node.unit)
    ? part.breakdown.filter((node) => node.level === 1).map((node) => `${node.name} ${percentText(node.percent)}`).join(', ')
    : bar(causesOf(part), 100));
  const label = (part) => (part.time_s === null ? part.scope : `${part.time_s.toFixed(3)} s ${part.scope === 'interval' ? '' : part.scope}`);
  return firstOf(parts, 16, (some) => table(['', '>CPU', 'verdict', 'of its time in user mode'], some.map((part) => [
    [label(part), part.calls !== undefined && faint(` ${part.calls.toLocaleString('en')}×`)], part.cpu_s > 0 && secondsText(part.cpu_s),
    html('span', {title: part.verdict.text}, causeTag(part.verdict.cause), part.verdict.node !== part.verdict.cause && faint(' ', part.verdict.node)),
    detail(part)])));
}

function showParts(parts) {
  const titleOf = (part) => ({region: 'Regions', rank: 'Ranks', host: 'Hosts', run: 'Runs'}[part.kind] || (part.time_s === null ? 'Threads and CPUs' : 'Intervals'));
  for (const title of new Set(parts.map(titleOf))) {
    const some = parts.filter((part) => titleOf(part) === title);
    if (some.length > 1 || title !== 'Hosts') section(title, partsTable(some));
  }
}

function showJob(job) {
  if (!job) return;
  const outlier = (each) => html('div', {class: 'spot', style: `border-color: ${colour(each.cause)}`},
    html('strong', {}, each.scope), ` stands out: ${each.cause} takes ${percentText(each.percent)} of its CPU time, `,
    `and ${percentText(each.usual_percent)} of the others'.`);
  const spread = job.spread.filter((each) => each.most >= 1);
  section('Job', job.outliers.length ? firstOf(job.outliers, 8, (some) => some.map(outlier)) : note('No rank or host stands out.'),
    table(['of each rank\'s CPU time', '>least', '>median', '>most', ''], spread.map((each) => [
      causeTag(each.cause), percentText(each.least), percentText(each.median), percentText(each.most),
      html('span', {class: 'bar'}, html('span', {
        style: `margin-left: ${each.least}%; width: ${Math.max(each.most - each.least, 0.5)}%; background: ${colour(each.cause)}`}))])));
}

function listing(title, lines, whole, labelOf) {
  if (!lines.length) return null;
  const row = (line) => {
    const seconds = sum(Object.values(line.seconds));
    const isHot = seconds >= 0.005 * whole;
    return html('tr', {class: `${isHot ? 'hot' : ''} ${line.follows_gap ? 'gap' : ''}`, title: line.line && `${line.file}:${line.line}`},
      html('td', {class: 'number'}, isHot && percentText(100 * seconds / whole)), html('td', {}, bar(line.seconds, whole)),
      html('td', {class: 'number faint'}, labelOf(line)), html('td', {}, line.text));
  };
  return html('div', {class: 'scroll', tabindex: 0, role: 'group', 'aria-label': title}, note(title), html('table', {class: 'code'}, lines.map(row)));
}

function showCode(annotations) {
  if (!annotations.length) return;
  const causes = annotations.flatMap((each) => each.assembly.flatMap((line) => Object.keys(line.seconds)));
  section('Code', legend(causes), annotations.map((each, number) => html('details', {open: number === 0},
    html('summary', {}, html('code', {class: 'strong'}, each.function || 'unnamed code'), faint(` ${fileName(each.module)} · ${secondsText(each.seconds)}`)),
    html('div', {class: 'listings'},
      listing([...new Set(each.source.map((line) => fileName(line.file)))].join(', '), each.source, each.seconds, (line) => line.line),
      listing('assembly', each.assembly, each.seconds, (line) => (line.address || '').slice(2))))));
}

function showNumbers(result) {
  const value = (number) => (number === null ? '?' : number.toLocaleString('en', {maximumFractionDigits: 3}));
  if (result.metrics.length) section('Metrics', table(['', '>value', ''], result.metrics.map((metric) => [metric.name + (metric.doubt === 'out-of-range' ? ' (unreliable)' : ''), value(metric.value), metric.unit])));
  if (!result.counts.length) return;
  section('Counts', firstOf(result.counts, 16, (some) => table(['', '>count', '', '>running'], some.map((count) => [
    [count.time_s !== null && faint(`${count.time_s.toFixed(3)} s `), count.scope && faint(`${count.scope} `), html('code', {}, count.event)],
    count.value === null ? count.status.replace('_', ' ') : value(count.value),
    [count.unit, count.status === 'estimated' && ' estimated', count.margin > 0 && ` ±${value(count.margin)}`,
      count.suspect && html('span', {class: 'warning'}, ' not to be trusted')],
    count.running_percent !== null && percentText(count.running_percent)]))));
}

function showSpeeds(title, speeds = [], labelOf) {
  const figure = (number, digits) => (number === null ? '' : number.toFixed(digits));
  const known = speeds.filter((speed) => speed.ipc !== null);
  if (!known.length) return;
  section(title, table(['', '>self', '>instructions', '>cycles', '>IPC', '>margin', ''], known.map((speed) => [
    html('code', {}, labelOf(speed)), secondsText(speed.self_s), figure(speed.instructions, 1), figure(speed.cycles, 1),
    figure(speed.ipc, 2), `±${figure(speed.margin_percent, 0)}%`, faint(speed.measured ? 'measured' : 'modelled')])));
}

function showResult(result) {
  headline(result.verdict.text, html('p', {}, html('code', {}, result.command.join(' '))), note(summaryOf(result)));
  showDiagnoses(result);
  showJob(result.job);
  showTree(result);
  showData(result.data);
  showPhases(result.phases);
  showHotspots(result.hotspots);
  showSpeeds('Loops, for each iteration', result.loops, (loop) => `${placeOf(loop)} ${loop.function || ''}`);
  showSpeeds('Functions, for each call', result.functions, (each) => each.function);
  showParts(result.parts);
  showFlame(result.stacks);
  showCode(result.annotations);
  showNumbers(result);
  showFindings(result.findings);
}
