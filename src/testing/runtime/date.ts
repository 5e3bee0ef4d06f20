/** A `Date` whose present is whatever `now` says. Where that is undefined, it is the real one. */
export function fakeDate(now: () => number | undefined): DateConstructor {
  const Real = Date;
  const present = () => now() ?? Real.now();
  return new Proxy(Real, {
    get: (target, name) => (name === "now" ? present : Reflect.get(target, name)),
    construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [present()], subclass),
    apply: () => new Real(present()).toString(),
  });
}
