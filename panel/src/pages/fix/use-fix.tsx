import { Wrench } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { formatPath } from '../../../../src/core/dlq/condition.ts';
import { parseCondition } from '../../../../src/core/dlq/parse-condition.ts';
import type { MatchingRun } from '../../actions/matching-run.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { syntaxProblem } from '../../payloads/syntax-problem.tsx';
import { Button } from '../../ui/button.tsx';
import { fieldProblem } from './fix-rules.ts';
import { newRule, type PatchDraft, PatchEditor, patchOfDraft } from './patch-editor.tsx';
import { PatchPreview } from './patch-preview.tsx';

interface FixOptions {
  filter: EntryFilter;
  /** Whether to start with the editor open. */
  fix?: boolean;
  /** A condition whose field is probably the one to fix. */
  clue?: string;
}

interface Fix {
  readonly isOpen: boolean;
  readonly isEdited: boolean;
  /** Whether the patch differs from the one that was last previewed. No patch is sent before its preview is shown. */
  readonly needsPreview: boolean;
  /** Gives the patch to the run for its next dry run, and says whether it could. Otherwise the editor shows why not. */
  submit(): boolean;
  /** The editor and the preview, or the button that opens them. */
  readonly view: ReactNode;
}

/** The part of a bulk replay's dialog in which the user writes a patch and previews it. */
export function useFix(run: MatchingRun, { filter, fix = false, clue = filter.where?.at(-1) }: FixOptions): Fix {
  const [isOpen, setOpen] = useState(fix);
  const [edited, setEdited] = useState<PatchDraft>();
  const [checked, setChecked] = useState(false);
  const draft = edited ?? { rules: [newRule(fieldOf(clue))] };
  const patch = patchOfDraft(draft);
  const preview = patch !== undefined && patch === run.patch ? run.preview : undefined;
  const hasBegun = run.moved > 0 || run.inDoubt;
  return {
    isOpen,
    isEdited: edited !== undefined,
    needsPreview: isOpen && !preview && !hasBegun,
    submit() {
      setChecked(true);
      if (patch !== undefined) run.setPatch(patch);
      return patch !== undefined;
    },
    view: isOpen ? (
      <>
        <PatchEditor {...{ draft, filter, checked }} onChange={setEdited} disabled={hasBegun} />
        {preview && <PatchPreview preview={preview} />}
      </>
    ) : (
      <div>
        <Button small icon={Wrench} disabled={hasBegun} onClick={() => setOpen(true)}>
          Fix the payloads first
        </Button>
      </div>
    ),
  };
}

function fieldOf(condition: string | undefined): string {
  if (condition === undefined || syntaxProblem(condition, parseCondition)) return '';
  const field = formatPath(parseCondition(condition).path);
  return fieldProblem(field) ? '' : field;
}
