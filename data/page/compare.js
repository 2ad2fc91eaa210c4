// The page of a comparison.

function ratioText(time) {
  if (!time) return 'the reference';
  const interval = time.low === null ? '' : ` (${time.low.toFixed(3)} to ${time.high.toFixed(3)})`;
  return `${time.ratio.toFixed(3)}${interval}${time.significant === false ? ', not significant' : ''}`;
}

function showSweep(comparison) {
  const {results, sweep} = comparison;
  if (!sweep) return;
  const first = results[0].elapsed_s;
  const points = results.map((each, number) => ({
    x: number, y: each.elapsed_s, title: `${each.name}: ${secondsText(each.elapsed_s)}`, label: number === comparison.best && 'best',
    low: each.time && each.time.low * first, high: each.time && each.time.high * first}));
  const every = Math.ceil(results.length / 20);
  section('Sweep', chart(`Time by ${sweep}`,
    {ticks: points.map((point) => point.x).filter((x) => x % every === 0), range: [-0.3, results.length - 0.7], title: sweep,
      text: (number) => results[number].parameters[sweep].slice(0, 12)},
    {ticks: roundTicks(largest(points.map((point) => point.y))), text: secondsText}, curve(points, 'var(--link)')));
}

function showChanges(results) {
  const change = (each) => {
    const gain = each.after_s - each.before_s;
    return html('span', {class: each.significant ? 'strong' : 'faint'}, `${gain < 0 ? '−' : '+'}${secondsText(Math.abs(gain))}`);
  };
  const times = (each) => [secondsText(each.before_s), secondsText(each.after_s), change(each)];
  const changed = results.filter((each) => each.causes.length);
  if (!changed.length) return;
  section('What changed', changed.map((each) => [
    html('h3', {}, `From ${results[0].name} to ${each.name}`),
    table(['cause', '>before', '>after', '>change'], each.causes.map((cause) => [causeTag(cause.cause), ...times(cause)])),
    each.lines.length > 0 && [html('br', {}), table(['line', 'mostly', '>before', '>after', '>change'], each.lines.map((line) => [
      [html('strong', {}, line.line ? `${fileName(line.file)}:${line.line} ` : ''), line.function, html('br', {}), html('code', {}, line.source)],
      causeTag(line.cause), ...times(line)]))]]), note('A faint change is within the noise.'));
}

function showOutcomes(results) {
  for (const result of results.filter((each) => each.promised_percent !== null)) {
    section(`Promised ${percentText(result.promised_percent)}, gained ${percentText(result.gained_percent)}: ${result.name}`,
      table(['diagnosis', 'line', '>promised', ''], result.diagnoses.map(({diagnosis, resolved}) => [
        diagnosis.mechanism, html('code', {}, placeOf(diagnosis)), gainText(diagnosis.gain), resolved ? 'resolved' : faint('remains')])));
  }
}

function showComparison(comparison) {
  const {results} = comparison;
  const whole = largest(results.map((each) => Math.max(each.elapsed_s, sum(Object.values(each.seconds)))));
  headline(comparison.verdict, note(`Intervals are ${100 * comparison.confidence}% confidence intervals.`));
  showSweep(comparison);
  section('Times', table(['', '>time', '>runs', 'ratio', 'by cause'], results.map((each, number) => [
    html('code', {class: number === comparison.best ? 'strong' : null}, each.name), secondsText(each.elapsed_s), each.runs, ratioText(each.time),
    bar(Object.keys(each.seconds).length ? each.seconds : {unknown: each.elapsed_s}, whole)])),
  legend(results.flatMap((each) => Object.keys(each.seconds))));
  showOutcomes(results);
  showChanges(results);
  showFindings(comparison.findings);
}
