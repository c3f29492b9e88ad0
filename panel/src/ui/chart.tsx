import 'uplot/dist/uPlot.min.css';
import './chart.css';
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import uPlot from 'uplot';
import { formatCount } from '../../../src/core/text/counted.ts';
import { useIsDark } from '../shell/theme.ts';
import type { Tone } from './badge.tsx';
import { formatTime } from './format.ts';

export interface Series {
  label: string;
  tone: Tone;
  /** One value for each point in time. Null leaves a gap. */
  values: readonly (number | null)[];
  bars?: boolean;
}

interface ChartProps {
  /** A description of the chart for screen readers. */
  label: string;
  times: readonly string[];
  series: readonly Series[];
  /** Formats a value. By default, values are formatted as whole counts. */
  format?: (value: number) => string;
  height?: number;
}

const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const CLOCK = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });
const DAY = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact' });

/** A chart of values over time. Its legend shows the values at the pointer's position. */
export function Chart({ label, times, series, format, height = 180 }: ChartProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const data = [
    times.map((time) => Date.parse(time) / 1000),
    ...series.map(({ values }) => values),
  ] as uPlot.AlignedData;
  const look = JSON.stringify([useIsDark(), height, series.map(({ tone, bars }) => [tone, bars])]);

  const draw = useEffectEvent(
    (element: HTMLElement) => new uPlot(optionsFor(element, { series, format, height }, setPointed), data, element),
  );
  useEffect(() => {
    const element = box.current as HTMLElement;
    const drawn = draw(element);
    plot.current = drawn;
    const observer = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: drawn.height }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      drawn.destroy();
    };
  }, [look]);
  useEffect(() => plot.current?.setData(data));

  const pointedTime = times[pointed ?? -1];
  return (
    <div className="chart">
      <div ref={box} role="img" aria-label={label} style={{ height }} />
      <div className="chart-legend small muted">
        {series.map(({ label, tone, values }) => {
          const value = values[pointed ?? -1];
          return (
            <span key={label} data-tone={tone}>
              {label} {typeof value === 'number' && <b>{(format ?? formatCount)(value)}</b>}
            </span>
          );
        })}
        {pointedTime && <time>{formatTime(pointedTime)}</time>}
      </div>
    </div>
  );
}

/** Resolves a CSS colour variable in the current theme to a value that a canvas accepts. */
function colourOf(element: HTMLElement, token: string): string {
  element.style.color = `var(--${token})`;
  return getComputedStyle(element).color;
}

function optionsFor(
  element: HTMLElement,
  { series, format, height = 0 }: Pick<ChartProps, 'series' | 'format' | 'height'>,
  onPoint: (index: number | null) => void,
): uPlot.Options {
  const axis = {
    stroke: colourOf(element, 'muted'),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: element.clientWidth,
    height,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: {
      // The axis is extended by half an interval at each end, so that the first and last bars are not cut off.
      x: {
        range: ({ data: [times] }, min, max) => {
          const half = (max - min) / Math.max(1, times.length - 1) / 2;
          return [min - half, max + half];
        },
      },
      y: { range: (_, __, max) => [0, max > 0 ? max * 1.1 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 70,
        grid: { show: false },
        values: (_, ticks, __, ___, step) => ticks.map((tick) => (step < 86_400 ? CLOCK : DAY).format(tick * 1000)),
      },
      {
        ...axis,
        size: format ? 56 : 40,
        space: 32,
        grid: { stroke: colourOf(element, 'border'), width: 1 },
        ...(!format && { incrs: WHOLE_STEPS }),
        values: (_, ticks) => ticks.map((tick) => (format ?? COMPACT.format)(tick)),
      },
    ],
    series: [
      {},
      ...series.map(({ tone, bars }): uPlot.Series => {
        const colour = colourOf(element, `${tone}-mark`);
        if (bars)
          return { fill: colour, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.7, 28] }) };
        return { stroke: colour, width: 1.75, points: { show: false, fill: colour, size: 5, filter: lonePoints } };
      }),
    ],
  };
}

/** A value between two gaps cannot be drawn as a line, so it is drawn as a dot. */
function lonePoints({ data }: uPlot, series: number): number[] {
  const has = (index: number): boolean => typeof data[series]?.[index] === 'number';
  return Array.from(data[0], (_, index) => index).filter((index) => has(index) && !has(index - 1) && !has(index + 1));
}
