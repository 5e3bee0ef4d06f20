export function Logo() {
  return (
    <span className="logo">
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <rect width="24" height="24" rx="6" />
        <path d="M6.500 7.500h6M9 12h6M11.500 16.500h6" />
      </svg>
      Stint
    </span>
  );
}
