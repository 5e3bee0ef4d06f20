import {
  BarController,
  BarElement,
  Chart as Canvas,
  CategoryScale,
  type ChartConfiguration,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import { useEffect, useRef } from "react";
import { useTheme } from "../lib/theme.ts";

Canvas.register(
  BarController,
  BarElement,
  LineController,
  LineElement,
  PointElement,
  CategoryScale,
  LinearScale,
  Tooltip,
);

export interface Series {
  name: string;
  /** One of the colours in tokens.css. By default, the next of the charts' own. */
  colour?: string;
  values: (number | null)[];
}

export interface ChartProps {
  label: string;
  type: "bar" | "line";
  labels: string[];
  series: Series[];
  format(value: number): string;
}

export const MAX_SERIES = 6;

const colourOf = ({ colour }: Series, index: number) => `var(--${colour ?? `chart-${(index % MAX_SERIES) + 1}`})`;

/** Bars are stacked. */
export function Chart(props: ChartProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const drawn = JSON.stringify(props);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is drawn again only when it would look different
  useEffect(() => {
    const chart = new Canvas(canvas.current as HTMLCanvasElement, configure(canvas.current as HTMLElement, props));
    return () => chart.destroy();
  }, [drawn, theme]);
  return (
    <div className="chart">
      <div>
        <canvas ref={canvas} role="img" aria-label={props.label} />
      </div>
      <ul>
        {props.series.map((series, index) => (
          <li key={series.name}>
            <i style={{ background: colourOf(series, index) }} />
            {series.name}
          </li>
        ))}
      </ul>
    </div>
  );
}

function configure(element: HTMLElement, { type, labels, series, format }: ChartProps): ChartConfiguration {
  // A canvas knows nothing of CSS variables.
  const resolve = (colour: string) => {
    element.style.color = colour;
    return getComputedStyle(element).color;
  };
  const font = { family: getComputedStyle(element).fontFamily, size: 11 };
  const ticks = { font, color: resolve("var(--text-3)") };
  const axis = { stacked: type === "bar", border: { display: false } };
  const whole = series.every(({ values }) => values.every((value) => value === null || Number.isInteger(value)));
  return {
    type,
    data: {
      labels,
      datasets: series.map((one, index) => {
        const colour = resolve(colourOf(one, index));
        const look = {
          borderWidth: type === "line" ? 1.75 : 0,
          borderRadius: 2,
          maxBarThickness: 36,
          pointRadius: 1.25,
        };
        return { ...look, label: one.name, data: one.values, backgroundColor: colour, borderColor: colour };
      }),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      datasets: { line: { spanGaps: true } },
      interaction: { mode: "index", intersect: false },
      elements: { line: { cubicInterpolationMode: "monotone" } },
      scales: {
        x: { ...axis, grid: { display: false }, ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 28 } },
        y: {
          ...axis,
          beginAtZero: true,
          grid: { color: resolve("var(--line-soft)"), drawTicks: false },
          ticks: {
            ...ticks,
            padding: 8,
            maxTicksLimit: 5,
            precision: whole ? 0 : undefined,
            callback: (value) => format(Number(value)),
          },
        },
      },
      plugins: {
        tooltip: {
          titleFont: font,
          bodyFont: font,
          padding: 10,
          boxPadding: 4,
          usePointStyle: true,
          filter: ({ raw }) => raw !== null,
          callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${format(raw as number)}` },
        },
      },
    },
  };
}
