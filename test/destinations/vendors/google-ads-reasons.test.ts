import { expect, it } from 'vitest';
import { kindOfReason } from '../../../src/core/destinations/google-ads-reasons.ts';
import { GOOGLE_ERROR_ENUMS } from '../../support/vendors/google-error-enums.ts';

/** The reasons that no upload by Reprise can get, by what they are about. */
const NOT_APPLICABLE = {
  audiences: /USER_?LIST|AUDIENCE|MEMBERSHIP|UPLOADED_DATA|BILLABLE|MULTIPLE_DATA_TYPES|TOO_MANY_USERS|REMOVE_AS_OF/,
  licences: /LICENSE|COST|PRIC(E|ING)|CLIENT_ACCOUNT_ID|^MISMATCHED_ACCOUNT_TYPE$/,
  partners: /PARTNER|THIRD_PARTY|ADVERTISER_TOS|PREREQUISITE_LINK/,
  insights: /BASELINE|INSIGHTS/,
  editing: /^ALREADY_EXISTS$|UPDATE|RESOURCE_NAME|FILTER|PAGE_TOKEN|DESCRIPTION|DISPLAY_NAME/,
  analytics: /GOOGLE_ANALYTICS|(PROPERTY|STREAM)_TYPE|RESERVED_NAME|EVENT_NAME|APP_INSTANCE_ID/,
  encryption: /CRYPTION|WIP|KEK|AWS|BASE64/,
  severalDestinations: /^(TOO_MANY_DESTINATIONS|DUPLICATE_DESTINATION_REFERENCE)$/,
  otherIdentifiers: /MOBILE_ID|MATCH_ID|DCLID|IMPRESSION_ID|CALLERS_PHONE/,
  otherFields: /CUSTOM_VARIABLE|MERCHANT|COUPON|DEVICE|JOB_ID|ATTRIBUTION_DATA_SET_FOR/,
  addresses: /(POSTAL|COUNTRY|REGION|SUBDIVISION|CONTINENT)_CODE/,
  // Any refusal of a status call makes the event go again.
  statusCalls: /^(INVALID_REQUEST_ID|REQUEST_TOO_OLD)$/,
};

it.each(Object.entries(GOOGLE_ERROR_ENUMS))('classifies every reason in %s that an upload can get', (_, reasons) => {
  const unclassified = reasons.filter((reason) => kindOfReason(reason) === 'unknown');
  const notApplicable = reasons.filter((reason) => Object.values(NOT_APPLICABLE).some((about) => about.test(reason)));
  expect(unclassified).toEqual(notApplicable);
});

it('takes every reason that says "too recent" for a wait', () => {
  const recent = Object.values(GOOGLE_ERROR_ENUMS).flatMap((reasons) => reasons.filter((one) => /RECENT/.test(one)));
  expect(new Set(recent.map(kindOfReason))).toEqual(new Set(['newClick', 'newAction']));
});
