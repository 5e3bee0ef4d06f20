export class PromptBook {
  alarm(): void {}
}
